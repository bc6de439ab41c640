#include "gateway/session/head_starts.h"

#include <algorithm>
#include <set>
#include <utility>

namespace freshet::gateway {
namespace {

constexpr Duration kLongestHeadStart = Millis(250);

}  // namespace

class HeadStarts::HeadStart {
 public:
  HeadStart(HeadStarts& all, Instant arrival) : all_(all), arrival_(arrival) {}
  HeadStart(const HeadStart&) = delete;
  HeadStart& operator=(const HeadStart&) = delete;

  ~HeadStart() {
    const std::lock_guard lock(all_.mutex_);
    std::erase(all_.given_, this);
    all_.is_empty_ = all_.given_.empty();
    for (Waiter& waiter : waiting_) waiter.loop->post(std::move(waiter.wake));
  }

 private:
  friend class HeadStarts;

  HeadStarts& all_;
  Instant arrival_;
  Instant end_ = now() + kLongestHeadStart;
  std::set<std::string, std::less<>> keys_;
  std::vector<Waiter> waiting_;
};

std::shared_ptr<HeadStarts::HeadStart> HeadStarts::give(const Commands& commands, const redis::Request& request,
                                                        Instant arrival) {
  // Looking up every request would slow them all. Those that block on keys are BLPOP, XREAD and the like.
  constexpr std::size_t kLargestRequest = std::size_t{64} << 10U;
  if (request.front().find_first_of("BbXx") != 0) return nullptr;
  const Command& command = commands.find(request);
  if (!command.blocks || redis::size_of(request) > kLargestRequest) return nullptr;
  auto start = std::make_shared<HeadStart>(*this, arrival);
  for (const std::size_t place : command.keys_in(request)) start->keys_.insert(request[place]);
  const std::lock_guard lock(mutex_);
  given_.push_back(start.get());
  is_empty_ = false;
  return start;
}

bool HeadStarts::holds_back(const Command& command, const redis::Request& request, Waiter waiter) {
  if (!command.writes && !command.runs_script) return false;
  const std::vector<std::size_t> places = command.keys_in(request);
  const std::lock_guard lock(mutex_);
  std::erase_if(given_, [time = now()](const HeadStart* start) { return start->end_ <= time; });
  is_empty_ = given_.empty();
  for (HeadStart* start : given_) {
    const auto is_its = [&](std::size_t place) { return start->keys_.contains(request[place]); };
    if (start == waiter.own || start->arrival_ >= waiter.arrival || std::ranges::none_of(places, is_its)) continue;
    waiter.loop->after(start->end_ - now(), waiter.wake);
    start->waiting_.push_back(std::move(waiter));
    return true;
  }
  return false;
}

}  // namespace freshet::gateway
