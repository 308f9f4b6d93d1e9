//! Applies a function to the items of an iterator on several threads, in order and in bounded memory.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread::{Builder, JoinHandle};

use parking_lot::{Condvar, Mutex};

/// A thread takes the items that are available, and never waits for a chunk to fill.
const MAX_CHUNK_LENGTH: usize = 512;

/// The number of chunks for each thread that can wait for the consumer.
const QUEUED_CHUNKS_PER_THREAD: usize = 2;

/// Its threads have exited when `next` returns `None`.
pub struct ParallelMap<R> {
    /// One receiver for each chunk, in input order.
    chunk_receivers: Receiver<Receiver<Vec<R>>>,
    current_chunk: std::vec::IntoIter<R>,
    threads: Vec<JoinHandle<()>>,
}

impl<R: Send + 'static> ParallelMap<R> {
    /// `items` is read on a separate thread, and may block. Each of `thread_count` threads uses its
    /// own result of `create_mapper`.
    pub fn spawn_threads<T: Send + 'static, F: FnMut(T) -> R + Send + 'static>(
        items: impl Iterator<Item = T> + Send + 'static,
        thread_count: usize,
        create_mapper: impl Fn() -> F,
    ) -> io::Result<ParallelMap<R>> {
        let (chunk_sender, chunk_receivers) =
            mpsc::sync_channel(thread_count * QUEUED_CHUNKS_PER_THREAD);
        let queue = Arc::new(ItemQueue {
            state: Mutex::new((VecDeque::new(), true)),
            not_empty: Condvar::new(),
            not_full: Condvar::new(),
            capacity: thread_count * MAX_CHUNK_LENGTH,
        });
        let (reader_queue, chunk_sender) = (queue.clone(), Arc::new(Mutex::new(chunk_sender)));
        let mut threads = vec![Builder::new().spawn(move || reader_queue.push_items(items))?];
        for _ in 0..thread_count {
            let (queue, chunk_sender) = (queue.clone(), chunk_sender.clone());
            let mut mapper = create_mapper();
            let take_chunk = move || {
                // The lock keeps the chunks in order.
                let chunk_sender = chunk_sender.lock();
                let chunk = queue.take_chunk()?;
                let (result_sender, result_receiver) = mpsc::sync_channel(1);
                chunk_sender.send(result_receiver).ok()?;
                Some((chunk, result_sender))
            };
            threads.push(Builder::new().spawn(move || {
                while let Some((chunk, result_sender)) = take_chunk() {
                    _ = result_sender.send(chunk.into_iter().map(&mut mapper).collect());
                }
            })?);
        }
        Ok(ParallelMap {
            chunk_receivers,
            current_chunk: Vec::new().into_iter(),
            threads,
        })
    }
}

impl<R> Iterator for ParallelMap<R> {
    type Item = R;

    fn next(&mut self) -> Option<R> {
        if self.current_chunk.len() == 0 {
            match self
                .chunk_receivers
                .recv()
                .and_then(|receiver| receiver.recv())
            {
                Ok(chunk) => self.current_chunk = chunk.into_iter(),
                Err(_) => self.threads.drain(..).for_each(|thread| _ = thread.join()),
            }
        }
        self.current_chunk.next()
    }
}

/// Unlike a channel, it wakes its writer once for a chunk and not for each item.
struct ItemQueue<T> {
    /// The items, and whether more may follow.
    state: Mutex<(VecDeque<T>, bool)>,
    not_empty: Condvar,
    not_full: Condvar,
    capacity: usize,
}

impl<T> ItemQueue<T> {
    fn push_items(&self, items: impl Iterator<Item = T>) {
        for item in items {
            let mut state = self.state.lock();
            (self.not_full).wait_while(&mut state, |(items, _)| items.len() >= self.capacity);
            state.0.push_back(item);
            self.not_empty.notify_one();
        }
        self.state.lock().1 = false;
        self.not_empty.notify_all();
    }

    /// Returns `None` after the last item.
    fn take_chunk(&self) -> Option<Vec<T>> {
        let mut state = self.state.lock();
        (self.not_empty).wait_while(&mut state, |(items, is_open)| items.is_empty() && *is_open);
        let length = state.0.len().min(MAX_CHUNK_LENGTH);
        self.not_full.notify_one();
        (length > 0).then(|| state.0.drain(..length).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_of_many_chunks_keep_input_order() {
        let results = ParallelMap::spawn_threads(0..10_000, 4, || |number| number * 2).unwrap();
        assert!(results.eq((0..20_000).step_by(2)));
    }

    #[test]
    fn result_is_available_while_source_blocks() {
        let (sender, receiver) = mpsc::channel();
        let mut results =
            ParallelMap::spawn_threads(receiver.into_iter(), 2, || |number: u8| number + 1)
                .unwrap();
        sender.send(1).unwrap();
        assert_eq!(results.next(), Some(2));
        drop(sender);
        assert_eq!(results.next(), None);
    }
}
