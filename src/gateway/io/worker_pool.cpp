#include "gateway/io/worker_pool.h"

#include <utility>

namespace freshet::gateway {

void WorkerPool::submit(std::function<void()> task) {
  std::unique_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  if (tasks_.size() > idle_ && threads_.size() < options_.threads)
    threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
  lock.unlock();
  queued_.notify_one();
}

void WorkerPool::stop() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
  tasks_.clear();
}

void WorkerPool::serve(const std::stop_token& stop) {
  for (;;) {
    std::unique_lock lock(mutex_);
    ++idle_;
    queued_.wait(lock, stop, [this] { return !tasks_.empty(); });
    --idle_;
    if (stop.stop_requested()) return;
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace freshet::gateway
