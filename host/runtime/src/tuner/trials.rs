//! Runs members on copies of the outputs, to compare and to time them.

use super::Tuner;
use super::eviction::Eviction;
use super::outputs::{Output, Outputs, Standard};
use crate::{Error, Member, Result, Stream};
use std::marker::PhantomData;
use std::time::{Duration, Instant};

const ROUNDS: usize = 9;
/// A member that takes this many times as long as the best is timed no further.
const HOPELESS: f64 = 1.5;
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Trials<'t, 'a, O, F> {
    tuner: &'t Tuner,
    stream: &'t Stream,
    launch: &'t mut F,
    copies: Vec<Output>,
    standards: Option<(&'static Member, Vec<Standard>)>,
    outputs: PhantomData<(&'a (), O)>,
}

impl<'t, 'a, O: Outputs<'a>, F> Trials<'t, 'a, O, F>
where
    F: for<'b> FnMut(&'static Member, O::Views<'b>) -> Result<()>,
{
    pub fn new(
        tuner: &'t Tuner,
        stream: &'t Stream,
        outputs: O,
        launch: &'t mut F,
    ) -> Result<Self> {
        let mut copies = Vec::new();
        outputs.copy(stream, &mut copies)?;
        Ok(Self {
            tuner,
            stream,
            launch,
            copies,
            standards: None,
            outputs: PhantomData,
        })
    }

    /// Runs `member`, and compares its results with those of the first that ran.
    pub fn check(&mut self, member: &'static Member) -> Result<()> {
        let stream = self.stream;
        self.reset()?;
        self.launch(member)?;
        let Some((first, standards)) = &self.standards else {
            let standards = self
                .copies
                .iter()
                .map(|copy| copy.standard(stream, self.tuner.tolerance));
            self.standards = Some((member, standards.collect::<Result<_>>()?));
            return Ok(());
        };
        for (number, (copy, standard)) in self.copies.iter().zip(standards).enumerate() {
            if let Some(values) = copy.disagreement(stream, standard)? {
                return Err(Error::Tuning(format!(
                    "`{first:?}` and `{member:?}` disagree in output {number}: they give {values}"
                )));
            }
        }
        Ok(())
    }

    /// The one of `members`, which are not empty, with the least median time.
    pub fn fastest(mut self, members: &[&'static Member], key: &str) -> Result<&'static Member> {
        if let [only] = members {
            return Ok(only);
        }
        let (tuner, family, mut last_notice) = (self.tuner, members[0].family(), Instant::now());
        let mut progress = |what: &str, done: usize, all: usize| {
            if last_notice.elapsed() >= PATIENCE {
                (tuner.notify)(&format!(
                    "tuning `{family}` at `{key}`: {what} {} of {all}",
                    done + 1
                ));
                last_notice = Instant::now();
            }
        };
        let (mut timed, mut refusals) = (Vec::new(), Vec::new());
        for (done, &member) in members.iter().enumerate() {
            progress("checking member", done, members.len());
            match self.check(member) {
                Ok(()) => timed.push((member, Vec::new())),
                Err(error @ Error::Launch { .. }) => refusals.push(error),
                Err(error) => return Err(error),
            }
        }
        if timed.is_empty() {
            return Err(refusals.swap_remove(0));
        }
        for refusal in refusals {
            (tuner.notify)(&format!(
                "tuning `{family}` at `{key}` leaves a member out: {refusal}"
            ));
        }

        let eviction = Eviction::new(self.stream)?;
        for round in 0..ROUNDS {
            progress("timing round", round, ROUNDS);
            for (member, times) in &mut timed {
                self.reset()?;
                eviction.run(self.stream)?;
                let start = self.stream.record()?;
                self.launch(member)?;
                times.push(self.stream.record()?.since(&start)?);
                times.sort();
            }
            let best = timed
                .iter()
                .map(|(_, times)| times[0])
                .min()
                .unwrap_or_default();
            timed.retain(|(_, times)| round < 2 || times[0] <= best.mul_f64(HOPELESS));
        }
        let fastest = timed.into_iter().min_by_key(|(_, times)| times[ROUNDS / 2]);
        Ok(fastest.expect("the best is never dropped").0)
    }

    fn reset(&self) -> Result<()> {
        self.copies
            .iter()
            .try_for_each(|copy| copy.reset(self.stream))
    }

    fn launch(&mut self, member: &'static Member) -> Result<()> {
        (self.launch)(member, O::of(&mut self.copies.iter())?)
    }
}
