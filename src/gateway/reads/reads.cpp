#include "gateway/reads/reads.h"

#include <algorithm>

#include "gateway/reads/read_request.h"

namespace freshet::gateway {

Reads::Reads(const Services& services, EventLoop& loop, Upstreams& upstreams, RememberedRights& rights, Threads threads)
    : services_(services),
      upstreams_(upstreams),
      rights_(rights),
      lookers_(threads.lookers),
      loaders_(threads.loaders),
      outage_loads_(services, loop, threads.outage_loaders, threads.flights),
      watermarks_(upstreams.primaries(), services.name, [&routes = services.routes] { routes.doubt(); }),
      batcher_(loop, upstreams, watermarks_, services, std::bind_front(&Reads::begin, this)),
      backlog_(services.name) {}

void Reads::serve(Call call, RequestPlan plan) {
  const rules::Match& match = plan.keys.front().match;
  if (plan.role == CommandRole::get && !plan.level && match.key == call.request[1] &&
      GetBatcher::takes(*call.caller, match.rule()))
    return batcher_.add(call.caller, call.number, match.route, match.key);
  begin(std::move(call), std::move(plan), nullptr);
}

bool Reads::can_do_without_redis(const Login& login, const RequestPlan& plan) const {
  if (plan.kind != RequestPlan::Kind::serve || !reads_keys(plan.role) || plan.role == CommandRole::lease) return false;
  return std::ranges::all_of(plan.keys, [&](const KeyArgument& key) {
    // The latest value of a write-behind key may be in Redis alone.
    return key.match && key.match.rule().load && !key.match.rule().writes_behind() &&
           (plan.role != CommandRole::mget || !cache::is_hash(key.match.rule())) &&
           rights_.may_read(login.user, plan.role, key.match.key);
  });
}

void Reads::serve_without_redis(Call call, RequestPlan plan) {
  std::make_shared<Request>(*this, std::move(call), std::move(plan))->do_without_redis();
}

void Reads::screen(std::shared_ptr<Caller> caller, std::vector<Screened> keys, OnScreened then) {
  std::make_shared<Request>(*this, std::move(caller), std::move(keys), std::move(then))->begin();
}

void Reads::begin(Call call, RequestPlan plan, WatermarkFetcher::SharedEvidence found_empty) {
  // The batcher has not read the guard, which may say "no such row". That is a hit, and so must not queue behind loads.
  const rules::Match& match = plan.keys.front().match;
  const bool is_miss =
      found_empty && match.rule().load && loaders_.has_room(call.caller.get()) && !rowless_.contains(match.key);
  const auto request = std::make_shared<Request>(*this, std::move(call), std::move(plan));
  is_miss ? request->begin_at_miss(std::move(found_empty)) : request->begin();
}

}  // namespace freshet::gateway
