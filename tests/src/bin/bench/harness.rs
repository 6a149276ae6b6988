//! Timing and reporting, which every suite shares.

use anyhow::{Result, ensure};
use serde_json::json;
use std::time::Duration;
use tilery::{Device, Stream};

const WARM_UPS: usize = 3;
const ROUNDS: usize = 21;

/// One run of one suite.
pub struct Bench {
    pub stream: Stream,
    pub seed: u64,
    suite: &'static str,
    json: bool,
    only: Option<String>,
    ratios: Vec<f64>,
    /// The first of `ratios` that belongs to `suite`.
    suite_start: usize,
}

/// The median times of the same work.
#[derive(Clone, Copy)]
pub struct Times {
    pub ours: Duration,
    pub peer: Duration,
}

impl Bench {
    pub fn open(suite: &'static str, json: bool, seed: u64, only: Option<String>) -> Result<Self> {
        let device = Device::gpu(0)?;
        if !json {
            println!("{suite} on {device}, seed {seed}");
        }
        Ok(Self {
            stream: device.stream()?,
            seed,
            suite,
            json,
            only,
            ratios: Vec::new(),
            suite_start: 0,
        })
    }

    /// Sums up the suite so far, and starts another.
    pub fn start_suite(&mut self, suite: &'static str) {
        self.sum_up(self.suite_start, "cases");
        (self.suite, self.suite_start) = (suite, self.cases());
    }

    /// Whether the user asked for this case.
    pub fn wants(&self, case: &str) -> bool {
        self.only.as_ref().is_none_or(|text| case.contains(text))
    }

    /// Times two ways to queue the same work on the stream. They take turns, so that both meet the
    /// same clocks and heat, and all calls are queued ahead, so that the host's time is left out.
    pub fn race(
        &self,
        mut ours: impl FnMut() -> Result<()>,
        mut peer: impl FnMut() -> Result<()>,
    ) -> Result<Times> {
        for _ in 0..WARM_UPS {
            ours()?;
            peer()?;
        }
        let mut events = vec![self.stream.record()?];
        for _ in 0..ROUNDS {
            ours()?;
            events.push(self.stream.record()?);
            peer()?;
            events.push(self.stream.record()?);
        }
        let turns = |first: usize| -> Result<Duration> {
            let pairs = events[first..].chunks_exact(2);
            let times = pairs.map(|pair| pair[1].since(&pair[0]));
            Ok(median(times.collect::<Result<_, _>>()?))
        };
        Ok(Times {
            ours: turns(0)?,
            peer: turns(1)?,
        })
    }

    /// Prints a case. Each side did `work` of what `unit` counts each second, such as GB for GB/s.
    pub fn report(&mut self, case: &str, peer: &str, times: Times, work: f64, unit: &str) {
        let [our_time, peer_time] = [times.ours, times.peer].map(|time| time.as_secs_f64());
        let (ratio, rate, peer_rate) = (peer_time / our_time, work / our_time, work / peer_time);
        if self.json {
            let line = json!({
                "suite": self.suite, "case": case, "peer": peer, "ratio": ratio,
                "rate": rate, "peer_rate": peer_rate, "unit": unit,
                "seconds": our_time, "peer_seconds": peer_time,
                "device": self.stream.device().name(), "seed": self.seed,
            });
            println!("{line}");
        } else {
            println!("{ratio:.3}  {rate:6.0} against {peer_rate:6.0} {unit} of {peer}  {case}");
        }
        self.ratios.push(ratio);
    }

    /// Prints a time that has no peer.
    pub fn report_time(&mut self, case: &str, time: Duration) {
        if self.json {
            let line = json!({
                "suite": self.suite, "case": case, "seconds": time.as_secs_f64(),
                "device": self.stream.device().name(), "seed": self.seed,
            });
            println!("{line}");
        } else {
            println!("{time:>10.1?}  {case}");
        }
    }

    /// How many cases have been reported.
    pub fn cases(&self) -> usize {
        self.ratios.len()
    }

    /// Sums up the ratios from the `first` on.
    pub fn sum_up(&self, first: usize, what: &str) {
        self.print_summary(first, what, f64::INFINITY);
    }

    /// The same where a ratio counts as at most 1.1, so that a peer's worst cases do not make the mean.
    pub fn sum_up_capped(&self, first: usize, what: &str) {
        self.print_summary(first, what, 1.1);
    }

    fn print_summary(&self, first: usize, what: &str, cap: f64) {
        let (ratios, count) = (&self.ratios[first..], self.cases() - first);
        let logarithms: f64 = ratios.iter().map(|ratio| ratio.min(cap).ln()).sum();
        let mean = (logarithms / count as f64).exp();
        let lowest = ratios.iter().copied().fold(f64::INFINITY, f64::min);
        if !self.json && count > 0 {
            println!("{count} {what}: geometric mean {mean:.3}, lowest {lowest:.3}");
        }
    }

    /// Sums up the last suite.
    pub fn finish(self) -> Result<()> {
        ensure!(self.cases() > 0, "no case was selected");
        self.sum_up(self.suite_start, "cases");
        Ok(())
    }
}

pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
