//! Short names for the usual shared tiles.

use super::state::Empty;
use super::{ColumnMajor, Matrix, Panels, RowMajor, Shared, Staging};

/// A `ROWS`×`COLUMNS` tile in shared memory, swizzled so that TMA, `wgmma` and `ldmatrix` all reach
/// it without bank conflicts. `L` says which axis is contiguous, as in the tensor that it comes from.
pub type SharedMatrix<T, const ROWS: usize, const COLUMNS: usize, L = RowMajor, State = Empty> =
    Shared<T, Panels<T, Matrix<ROWS, COLUMNS>, L>, State>;

/// A `ROWS`×`COLUMNS` tile in shared memory that `THREADS` threads fill by rows and read by
/// columns, both without bank conflicts.
pub type SharedTranspose<
    T,
    const ROWS: usize,
    const COLUMNS: usize,
    const THREADS: usize,
    State = Empty,
> = Shared<T, Staging<T, Matrix<ROWS, COLUMNS>, RowMajor, ColumnMajor, THREADS>, State>;
