//! Moving bytes within and between words.

instruction! {
    /// Byte `k` of the result is the byte of `low` and `high` that hexadecimal digit `k` of
    /// `SELECTOR` names, from 0 to 7 (`prmt`).
    pub fn permute_bytes<const SELECTOR: u32>(low: u32, high: u32) -> u32 {
        check: assert!(SELECTOR & !0x7777 == 0);
        device: {
            let result;
            pure!("prmt.b32 {}, {}, {}, {};", out(reg32) result, in(reg32) low, in(reg32) high, const SELECTOR);
            result
        };
        host: {
            let bytes = (u64::from(low) | u64::from(high) << 32).to_le_bytes();
            u32::from_le_bytes([0, 4, 8, 12].map(|digit| bytes[(SELECTOR >> digit & 7) as usize]))
        };
    }

    /// The word that starts `start` modulo 4 bytes into `low` and goes on in `high` (`prmt.f4e`).
    pub fn extract_word(low: u32, high: u32, start: u32) -> u32 {
        device: {
            let result;
            pure!("prmt.b32.f4e {}, {}, {}, {};", out(reg32) result, in(reg32) low, in(reg32) high, in(reg32) start);
            result
        };
        host: ((u64::from(low) | u64::from(high) << 32) >> (8 * (start % 4))) as u32;
    }
}
