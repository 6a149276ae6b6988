//! Finds the fastest member of a family by timing them, and remembers it.

mod eviction;
mod outputs;
mod record;
mod trials;

pub use outputs::Outputs;

use crate::{DeviceKind, Error, Member, Result, Stream};
use record::{Entry, Record};
use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use trials::Trials;

/// Picks among the [members](Member) of a family by timing them on the caller's own arguments. It
/// needs the feature `tuner`.
///
/// Any number of threads may share one, and any number of processes its file.
pub struct Tuner {
    path: Option<PathBuf>,
    tolerance: Option<f64>,
    notify: Box<dyn Fn(&str) + Send + Sync>,
    chosen: Mutex<HashMap<ChoiceKey, Chosen>>,
}

/// The device's description, the key, and the addresses of the candidates.
type ChoiceKey = (String, String, Vec<usize>);

#[derive(Clone, Copy)]
struct Chosen {
    member: &'static Member,
    /// False for a stand-in, which was taken when no search could run.
    is_fastest: bool,
}

impl Default for Tuner {
    fn default() -> Self {
        Self::new()
    }
}

impl Tuner {
    /// One that remembers its results until it is dropped.
    pub fn new() -> Self {
        Self {
            path: None,
            tolerance: None,
            notify: Box::new(|notice| eprintln!("tilery: {notice}")),
            chosen: Mutex::default(),
        }
    }

    /// Also keeps the results in the file at `path`, which is made when there is a first one.
    #[must_use]
    pub fn with_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.path = Some(path.into());
        self
    }

    /// Lets members' floats differ by this fraction of the greatest result. The default is 2⁻⁶ for
    /// `bf16`, 2⁻⁹ for `f16`, 10⁻⁴ for `f32` and 10⁻¹² for `f64`. Other types must be equal.
    #[must_use]
    pub fn with_tolerance(mut self, fraction: f64) -> Self {
        self.tolerance = Some(fraction);
        self
    }

    /// Sends its notices to `notify`, in place of the standard error. They tell of a long search's
    /// progress, of members that were left out, and of a file that is stale, damaged or unwritable.
    #[must_use]
    pub fn with_notices(mut self, notify: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.notify = Box::new(notify);
        self
    }

    /// Calls `launch` with the fastest of `members` and with `outputs`, and gives that member.
    ///
    /// `key` stands for whatever decides which is fastest, such as the shapes. The first call with a
    /// key checks that the members agree and times them, on copies of `outputs`. So `launch` must write
    /// nothing that outlasts it but the views that it is given. On the emulator, and while the stream
    /// is captured, nothing is timed: it takes the stored member, or else the first.
    ///
    /// # Errors
    /// If the device can run no member, if two disagree, or if `launch` fails for all of them.
    pub fn run<'a, O: Outputs<'a>>(
        &self,
        stream: &Stream,
        members: impl IntoIterator<Item = &'static Member>,
        key: impl fmt::Display,
        outputs: O,
        mut launch: impl for<'b> FnMut(&'static Member, O::Views<'b>) -> Result<()>,
    ) -> Result<&'static Member> {
        let members = Vec::from_iter(members);
        let addresses = members
            .iter()
            .map(|&member| std::ptr::from_ref(member).addr());
        let place = (
            stream.device().to_string(),
            key.to_string(),
            addresses.collect(),
        );
        let can_time = || Ok(stream.device().kind() == DeviceKind::Gpu && !stream.is_capturing()?);
        let known = self.chosen().get(&place).copied();
        let chosen = match known {
            Some(chosen) if chosen.is_fastest || !can_time()? => chosen,
            _ => {
                let (runnable, key) = (runnable(stream, &members)?, &place.1);
                let search =
                    || Trials::new(self, stream, outputs, &mut launch)?.fastest(&runnable, key);
                let chosen = self.choose(
                    stream,
                    [&members, &runnable],
                    key,
                    can_time()?.then_some(search),
                )?;
                self.chosen().insert(place, chosen);
                chosen
            }
        };
        launch(chosen.member, outputs.views())?;
        Ok(chosen.member)
    }

    /// Calls `launch` with each of `members` that the device can run, on copies of `outputs`, and checks
    /// that they agree. On the emulator this is a test of the whole family.
    ///
    /// # Errors
    /// If the device can run no member, if two disagree, or if `launch` fails for any.
    pub fn check<'a, O: Outputs<'a>>(
        &self,
        stream: &Stream,
        members: impl IntoIterator<Item = &'static Member>,
        outputs: O,
        mut launch: impl for<'b> FnMut(&'static Member, O::Views<'b>) -> Result<()>,
    ) -> Result<()> {
        let members = runnable(stream, &Vec::from_iter(members))?;
        let mut trials = Trials::new(self, stream, outputs, &mut launch)?;
        members
            .into_iter()
            .try_for_each(|member| trials.check(member))
    }

    /// The stored choice if it is fresh, or else that of `search`, or else the first.
    fn choose(
        &self,
        stream: &Stream,
        [members, runnable]: [&[&'static Member]; 2],
        key: &str,
        search: Option<impl FnOnce() -> Result<&'static Member>>,
    ) -> Result<Chosen> {
        let device = stream.device();
        let record = self.path.as_deref().map(Record::read);
        let record = record.and_then(|read| read.inspect_err(|error| (self.notify)(error)).ok());
        // The emulator stands in for whichever GPU was tuned.
        let name = (device.kind() == DeviceKind::Gpu).then(|| device.name());
        if let Some(entry) = record
            .as_ref()
            .and_then(|own| own.find(members[0].family(), name, key))
        {
            match entry.member_among(members) {
                Ok(member) if runnable.iter().any(|own| own.name() == member.name()) => {
                    return Ok(Chosen {
                        member,
                        is_fastest: true,
                    });
                }
                Ok(_) => {}
                Err(stale) => (self.notify)(&stale),
            }
        }
        let Some(search) = search else {
            return Ok(Chosen {
                member: runnable[0],
                is_fastest: false,
            });
        };
        let member = search()?;
        if let (Some(path), Some(_)) = (&self.path, record)
            && let Err(error) = Record::add(path, Entry::new(device.name(), key, member, members))
        {
            (self.notify)(&error);
        }
        Ok(Chosen {
            member,
            is_fastest: true,
        })
    }

    fn chosen(&self) -> MutexGuard<'_, HashMap<ChoiceKey, Chosen>> {
        self.chosen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Those that the device has the instructions and the shared memory for. There is at least one.
fn runnable(stream: &Stream, members: &[&'static Member]) -> Result<Vec<&'static Member>> {
    let device = stream.device();
    let runnable = Vec::from_iter(members.iter().copied().filter(|member| {
        let config = member.config();
        device.runs(config.arch) && config.shared_bytes as usize <= device.max_shared_bytes()
    }));
    match members {
        [] => Err(Error::Tuning("the tuner was given no members".into())),
        [first, ..] if runnable.is_empty() => Err(Error::Tuning(format!(
            "{device} can run no member of `{}`: the first needs {} and {} bytes of shared memory",
            first.family(),
            first.config().arch,
            first.config().shared_bytes
        ))),
        _ => Ok(runnable),
    }
}

impl fmt::Debug for Tuner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tuner")
            .field("path", &self.path)
            .finish_non_exhaustive()
    }
}
