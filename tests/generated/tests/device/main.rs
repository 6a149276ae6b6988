//! Runs every generated kernel on the emulator, and on the GPU if `TILERY_DEVICE` names that.

use tilery::{Device, DeviceKind, Result, Stream, bf16};
use tilery_generated::{PLAIN, SLOTS, WITH_TMA};

const MATRIX: [usize; 2] = [200, 136];
/// Two blocks, of up to two teams.
const TEAMS: usize = 4;
const POISON: f32 = -1234.5;
/// Loop bounds and conditions.
const NUMBERS: [[u32; 4]; 2] = [[3, 2, 1, 0], [2, 1, 3, 2]];

/// The bytes of each output.
type Outputs = [Vec<u8>; 4];

/// Words whose 16-bit parts are mostly at the ends of some type's range.
fn words(random: &mut fastrand::Rng) -> Vec<u64> {
    const EDGES: [u16; 10] = [0, 0, 1, 5, 0x80, 0x7fff, 0x8000, 0xffff, 0xffff, 0x7f80];
    let mut part = || *EDGES.get(random.usize(..14)).unwrap_or(&random.u16(..));
    Vec::from_iter((0..5 * 256).map(|_| (0..4).fold(0, |word, _| word << 16 | u64::from(part()))))
}

/// Runs kernel number `index` of the two tables, and gives its name.
fn run(stream: &Stream, index: usize, n: [u32; 4]) -> Result<(&'static str, Option<Outputs>)> {
    let random = &mut fastrand::Rng::with_seed(index as u64);
    let matrix = (0..MATRIX[0] * MATRIX[1]).map(|_| bf16::from_f32(random.i8(-2..=2).into()));
    let (x, words) = (
        stream.upload(&Vec::from_iter(matrix))?,
        stream.upload(&words(random))?,
    );
    let out = stream.upload(&vec![POISON; TEAMS * SLOTS * 64 * 64])?;
    let (bits, joined) = (
        stream.zeros::<u64>(TEAMS * SLOTS * 256)?,
        stream.zeros::<f32>(64 * 256)?,
    );
    let (counter, turns, totals) = (
        stream.zeros(1)?,
        stream.zeros(1)?,
        stream.zeros::<bf16>(TEAMS * 64 * 64)?,
    );
    // Each block has a piece for each of `n[0]` rounds.
    let carry = stream.zeros::<u64>(2 * n[0] as usize)?;
    macro_rules! launch {
        ($kernel:expr $(, $more:expr)*) => {{
            let kernel = $kernel();
            if !stream.device().arch().includes(kernel.config().arch) {
                return Ok((kernel.name(), None));
            }
            let (out, bits) = (out.view(&[TEAMS * 64, SLOTS * 64])?, bits.view(&[TEAMS * SLOTS, 256])?);
            let joined = joined.view(&[64, 256])?;
            let arguments = (n, x.view(&MATRIX)?, &words, out, bits, joined, &counter, &turns, &carry, &words $(, $more)*);
            (stream.launch(kernel, 2, arguments)).inspect_err(|_| println!("{} fails", kernel.name()))?;
            kernel.name()
        }};
    }
    let name = match index.checked_sub(PLAIN.len()) {
        None => launch!(PLAIN[index]),
        Some(index) => launch!(
            WITH_TMA[index],
            x.view(&MATRIX)?,
            totals.view(&[TEAMS * 64, 64])?
        ),
    };
    assert_eq!(
        [stream.download(&counter)?, stream.download(&turns)?],
        [[0], [0]],
        "{name}"
    );
    let out = stream.download(&out)?;
    assert!(
        out[..128].iter().all(|x| x.fract() == 0.0 && x.abs() < 1e7),
        "{name} is not exact"
    );
    let outputs = [
        bytemuck::cast_slice(&out).to_vec(),
        bytemuck::cast_slice(&stream.download(&bits)?).to_vec(),
        bytemuck::cast_slice(&stream.download(&joined)?).to_vec(),
        bytemuck::cast_slice(&stream.download(&totals)?).to_vec(),
    ];
    Ok((name, Some(outputs)))
}

fn emulator() -> Result<Stream> {
    Device::open(DeviceKind::Emulator)?.stream()
}

#[test]
fn the_emulator_finds_no_fault() -> Result<()> {
    let emulator = emulator()?;
    (0..PLAIN.len() + WITH_TMA.len())
        .try_for_each(|index| run(&emulator, index, NUMBERS[0]).map(drop))
}

#[test]
fn the_gpu_and_the_emulator_agree_in_every_bit() -> Result<()> {
    let (gpu, emulator) = (Device::new()?.stream()?, emulator()?);
    if gpu.device().kind() != DeviceKind::Gpu {
        tilery_skip::skip!("there is no GPU to compare with");
        return Ok(());
    }
    let (mut compared, mut differing) = (0, Vec::new());
    for (index, n) in
        (0..PLAIN.len() + WITH_TMA.len()).flat_map(|index| NUMBERS.map(|n| (index, n)))
    {
        let (name, Some(found)) = run(&gpu, index, n)? else {
            continue;
        };
        let wanted = run(&emulator, index, n)?
            .1
            .expect("the emulator runs them all");
        compared += 1;
        for (output, (found, wanted)) in ["out", "bits", "joined", "totals"]
            .iter()
            .zip(found.iter().zip(wanted))
        {
            if let Some(byte) = found
                .iter()
                .zip(wanted)
                .position(|(found, wanted)| *found != wanted)
            {
                differing.push(format!("{name} with {n:?}: `{output}` from byte {byte}"));
            }
        }
    }
    println!("{} kernels compared", compared / NUMBERS.len());
    assert_eq!(differing, [""; 0]);
    Ok(())
}
