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
  HeadStart(EventLoop& loop, std::uint64_t arrival) : loop_(loop), arrival_(arrival) {}
  HeadStart(const HeadStart&) = delete;
  HeadStart& operator=(const HeadStart&) = delete;
  ~HeadStart() { wake_all(); }

 private:
  friend class HeadStarts;

  void wake_all() {
    for (std::function<void()>& wake : std::exchange(waiting_, {})) loop_.post(std::move(wake));
  }

  EventLoop& loop_;
  std::uint64_t arrival_;
  Instant end_ = now() + kLongestHeadStart;
  std::set<std::string, std::less<>> keys_;
  std::vector<std::function<void()>> waiting_;
};

std::shared_ptr<HeadStarts::HeadStart> HeadStarts::give(const Commands& commands, const redis::Request& request,
                                                        std::uint64_t arrival) {
  // Looking up every request would slow them all. Those that block on keys are BLPOP, XREAD and the like.
  constexpr std::size_t kLargestRequest = std::size_t{64} << 10U;
  if (request.front().find_first_of("BbXx") != 0) return nullptr;
  const Command& command = commands.find(request);
  if (!command.blocks || redis::size_of(request) > kLargestRequest) return nullptr;
  auto start = std::make_shared<HeadStart>(loop_, arrival);
  for (const std::size_t place : command.keys_in(request)) start->keys_.insert(request[place]);
  std::erase_if(given_, [](const std::weak_ptr<HeadStart>& each) { return each.expired(); });
  given_.push_back(start);
  return start;
}

bool HeadStarts::holds_back(const Command& command, const redis::Request& request, std::uint64_t arrival,
                            const HeadStart* own, std::function<void()> wake) {
  if (!command.writes && !command.runs_script) return false;
  std::erase_if(given_, [time = now()](const std::weak_ptr<HeadStart>& each) {
    const std::shared_ptr<HeadStart> start = each.lock();
    return !start || start->end_ <= time;
  });
  const std::vector<std::size_t> places = command.keys_in(request);
  for (const std::weak_ptr<HeadStart>& each : given_) {
    const std::shared_ptr<HeadStart> start = each.lock();
    const auto is_its = [&](std::size_t place) { return start->keys_.contains(request[place]); };
    if (start.get() == own || start->arrival_ >= arrival || std::ranges::none_of(places, is_its)) continue;
    if (start->waiting_.empty()) {
      loop_.after(start->end_ - now(), [each] {
        if (const std::shared_ptr<HeadStart> overdue = each.lock()) overdue->wake_all();
      });
    }
    start->waiting_.push_back(std::move(wake));
    return true;
  }
  return false;
}

}  // namespace freshet::gateway
