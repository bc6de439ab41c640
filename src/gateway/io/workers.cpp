#include "gateway/io/workers.h"

#include <fmt/core.h>

#include <utility>

#include "gateway/commands/replies.h"

namespace freshet::gateway {

void Workers::run(const Caller* owner, Work work, Then then) {
  constexpr std::size_t kMostUnfinished = 65'536;
  if (pool_.unfinished >= kMostUnfinished)
    return loop_.post([then = std::move(then), error = too_busy()] { then(error); });
  ++pool_.unfinished;
  Owner& queue = owners_[owner];
  Job job{owner, std::move(work), std::move(then), now() + options_.timeout};
  if (queue.begun == options_.share) return queue.waiting.push_back(std::move(job));
  ++queue.begun;
  begin(std::move(job));
}

void Workers::end(const Job& job, std::string_view error) {
  --pool_.unfinished;
  Owner& queue = owners_.at(job.owner);
  if (job.owner != nullptr && job.owner->closed()) {
    // Nobody is left to answer, but later requests may be waiting for these to end.
    pool_.unfinished -= queue.waiting.size();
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
  pool_.submit([this, held = std::make_shared<Job>(std::move(job))]() mutable {
    std::string error = perform(*held);
    loop_.post([this, done = std::move(held), error = std::move(error)] { end(*done, error); });
  });
}

std::string Workers::perform(const Job& job) const {
  if (now() >= job.deadline) return too_busy();
  try {
    job.work(now() + options_.timeout);
    return {};
  } catch (const std::exception& error) {
    return error_reply(error);
  }
}

std::string Workers::too_busy() const {
  return error_reply(fmt::format(
      "ERR the gateway has too many {} waiting, and did not begin this one. Is the database slow?", options_.kind));
}

}  // namespace freshet::gateway
