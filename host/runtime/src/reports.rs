//! Collects the emulator's reports of all the launches that some work makes, on whichever streams.

use crate::Report;
use std::cell::RefCell;

thread_local! {
    /// A list for each `with_reports` that this thread is in.
    static OPEN: RefCell<Vec<Vec<Report>>> = const { RefCell::new(Vec::new()) };
}

/// Runs `work`, and also gives the report of each launch that this thread emulated meanwhile.
pub fn with_reports<R>(work: impl FnOnce() -> R) -> (R, Vec<Report>) {
    struct Close;
    impl Drop for Close {
        fn drop(&mut self) {
            OPEN.with_borrow_mut(Vec::pop);
        }
    }

    OPEN.with_borrow_mut(|open| open.push(Vec::new()));
    let _close = Close;
    let result = work();
    let reports = OPEN.with_borrow_mut(|open| open.last_mut().map(std::mem::take));
    (result, reports.unwrap_or_default())
}

pub(crate) fn collect(report: &Report) {
    // A launch from the destructor of another thread-local may come after that of `OPEN`.
    _ = OPEN.try_with(|open| {
        for reports in open.borrow_mut().iter_mut() {
            reports.push(report.clone());
        }
    });
}
