//! A bounded set of threads.

use std::{
    collections::VecDeque,
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use parking_lot::{Condvar, Mutex, MutexGuard};

/// A thread ends after this long without work.
const IDLE_LIFETIME: Duration = Duration::from_secs(10);

type Task = Box<dyn FnOnce() + Send>;

/// Runs tasks in order of arrival, on threads that it starts as they are needed.
pub(crate) struct ThreadPool {
    name: &'static str,
    most_threads: usize,
    state: Mutex<PoolState>,
    task_added: Condvar,
}

struct PoolState {
    tasks: VecDeque<Task>,
    threads: usize,
    /// How many of the threads are running a task.
    busy: usize,
}

impl ThreadPool {
    pub const fn new(name: &'static str, most_threads: usize) -> Self {
        let state = Mutex::new(PoolState { tasks: VecDeque::new(), threads: 0, busy: 0 });
        Self { name, most_threads, state, task_added: Condvar::new() }
    }

    pub fn spawn(&'static self, task: impl FnOnce() + Send + 'static) {
        self.push(self.state.lock(), Box::new(task));
    }

    fn push(&'static self, mut state: MutexGuard<PoolState>, task: Task) {
        state.tasks.push_back(task);
        let needs_thread = state.busy + state.tasks.len() > state.threads && state.threads < self.most_threads;
        state.threads += usize::from(needs_thread);
        drop(state);
        if !needs_thread {
            self.task_added.notify_one();
        } else if let Err(error) =
            std::thread::Builder::new().name(self.name.into()).spawn(|| self.serve(IDLE_LIFETIME))
        {
            tracing::warn!(%error, "could not start a thread, so the caller's does the work");
            self.serve(Duration::ZERO);
        }
    }

    fn serve(&self, idle_lifetime: Duration) {
        let mut state = self.state.lock();
        loop {
            if let Some(task) = state.tasks.pop_front() {
                state.busy += 1;
                // A task that panics drops its reply, which is how its caller hears of it.
                MutexGuard::unlocked(&mut state, || drop(catch_unwind(AssertUnwindSafe(task))));
                state.busy -= 1;
            } else if self.task_added.wait_for(&mut state, idle_lifetime).timed_out() && state.tasks.is_empty() {
                state.threads -= 1;
                return;
            }
        }
    }
}

#[cfg(feature = "local")]
impl ThreadPool {
    /// Runs `work` and gives its result. The work goes on if the caller stops waiting.
    pub async fn run<T: Send + 'static>(
        &'static self,
        work: impl FnOnce() -> crate::Result<T> + Send + 'static,
    ) -> crate::Result<T> {
        let (reply, outcome) = tokio::sync::oneshot::channel();
        self.spawn(move || drop(reply.send(work())));
        outcome.await.map_err(super::stopped)?
    }

    /// Runs `task` on `input` if a thread can start on it now, and otherwise hands `input` back.
    pub fn try_spawn<T: Send + 'static>(&'static self, input: T, task: fn(T)) -> Result<(), T> {
        let state = self.state.lock();
        if state.busy + state.tasks.len() >= self.most_threads {
            return Err(input);
        }
        self.push(state, Box::new(move || task(input)));
        Ok(())
    }

    /// Whether any task is waiting for a thread.
    pub fn has_backlog(&self) -> bool {
        !self.state.lock().tasks.is_empty()
    }
}
