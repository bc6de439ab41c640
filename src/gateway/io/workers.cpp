#include "gateway/io/workers.h"

#include <fmt/core.h>

#include <utility>

#include "gateway/commands/replies.h"

namespace freshet::gateway {

void Workers::run(const Caller* owner, Work work, Then then) {
  constexpr std::size_t kMostUnfinished = 65'536;
  if (unfinished_ >= kMostUnfinished) return loop_.post([then = std::move(then), error = too_busy()] { then(error); });
  ++unfinished_;
  Owner& queue = owners_[owner];
  Job job{owner, std::move(work), std::move(then), now() + timeout_};
  if (queue.begun == share_) return queue.waiting.push_back(std::move(job));
  ++queue.begun;
  begin(std::move(job));
}

void Workers::end(const Job& job, std::string_view error) {
  --unfinished_;
  Owner& queue = owners_.at(job.owner);
  if (job.owner != nullptr && job.owner->closed()) {
    // Nobody is left to answer, but later requests may be waiting for these to end.
    unfinished_ -= queue.waiting.size();
    for (Job& dropped : std::exchange(queue.waiting, {}))
      loop_.post([then = std::move(dropped.then)] { then(error_reply("ERR the client has gone")); });
  }
  if (!queue.waiting.empty()) {
    begin(std::move(queue.waiting.front()));
    queue.waiting.pop_front();
  } else if (--queue.begun == 0) {
    owners_.erase(job.owner);
  }
  job.then(error);
}

void Workers::begin(Job job) {
  std::unique_lock lock(mutex_);
  jobs_.push_back(std::move(job));
  const bool needs_thread = jobs_.size() > idle_ && threads_.size() < most_threads_;
  lock.unlock();
  if (needs_thread) threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
  queued_.notify_one();
}

void Workers::stop() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
}

void Workers::serve(const std::stop_token& stop) {
  for (;;) {
    std::unique_lock lock(mutex_);
    ++idle_;
    queued_.wait(lock, stop, [this] { return !jobs_.empty(); });
    --idle_;
    if (stop.stop_requested()) return;
    auto job = std::make_shared<Job>(std::move(jobs_.front()));
    jobs_.pop_front();
    lock.unlock();
    std::string error = perform(*job);
    loop_.post([this, job = std::move(job), error = std::move(error)] { end(*job, error); });
  }
}

std::string Workers::perform(const Job& job) const {
  if (now() >= job.deadline) return too_busy();
  try {
    job.work(now() + timeout_);
    return {};
  } catch (const std::exception& error) {
    return error_reply(error);
  }
}

std::string Workers::too_busy() const {
  return error_reply(
      fmt::format("ERR the gateway has too many {} waiting, and did not begin this one. Is the database slow?", kind_));
}

}  // namespace freshet::gateway
