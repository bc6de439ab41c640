#include "gateway/session/transaction.h"

#include <fmt/core.h>

#include <algorithm>

#include "gateway/commands/replies.h"

namespace freshet::gateway {
namespace {

/// What a guarded command has the transaction hold.
std::size_t guarded_bytes(const redis::Request& request, const RequestPlan& plan, bool reads) {
  constexpr std::size_t kForEachKey = 256;
  std::size_t bytes = reads ? redis::size_of(request) : 0;
  for (const KeyArgument& key : plan.keys) bytes += key.match ? kForEachKey + key.match.key.size() : 0;
  return bytes;
}

/// The reply to a read, or the request that will give it, with a miss for each of its keys that is hidden.
ReplyQueue::Element without_hidden(Transaction::Guarded command, std::string_view reply, const KeyGuard& guard,
                                   bool resp3) {
  const auto is_hidden = [&](std::size_t place) {
    return guard.hides(command.read[place]) && std::ranges::any_of(command.accesses, [&](const Access& access) {
             return access.read && access.key == command.read[place];
           });
  };
  if (is_error(reply) || std::ranges::none_of(command.places, is_hidden)) return std::string(reply);
  if (command.role == CommandRole::get) return value_reply(std::nullopt, resp3);
  if (const auto values = redis::elements_of(reply); values && command.role == CommandRole::mget) {
    std::string masked;
    redis::append_header(masked, '*', values->size());
    for (std::size_t index = 0; index < values->size(); ++index)
      masked += is_hidden(index + 1) ? value_reply(std::nullopt, resp3) : std::string((*values)[index]);
    return masked;
  }
  for (const std::size_t place : command.places) {
    if (is_hidden(place)) command.read[place] = absent_twin(command.read[place]);
  }
  return std::move(command.read);
}

}  // namespace

Transaction::Guarded Transaction::Guarded::of(const Command& command, const redis::Request& request,
                                              const RequestPlan& plan, const std::optional<model::Level>& level) {
  Guarded guarded{accesses_of(command, request, plan, level), gateway::if_lost(command, request), {}, command.role};
  if (std::ranges::none_of(guarded.accesses, [](const Access& access) { return access.read.has_value(); }))
    return guarded;
  guarded.read = request;
  for (const KeyArgument& key : plan.keys) guarded.places.push_back(key.place);
  return guarded;
}

void Transaction::adjust(const Command& command, const redis::Request& request, bool may_cross_slots,
                         RequestPlan& plan) const {
  using enum RequestPlan::Kind;
  const CommandRole role = command.role;
  if (plan.kind == refuse || is_of_connection(role) || is_freshets(role) || !command.takes(request)) return;
  const bool reads_strings = role == CommandRole::get || role == CommandRole::mget;
  if (reads_strings && plan.kind == serve && plan.is_all_cache_aside()) plan.kind = guard;
  if (plan.kind == guard && has_selected() && selections_.back().second != home_) plan.kind = pass;
  const bool is_served =
      reads_strings || (role >= CommandRole::set && role <= CommandRole::mset) || !plan.rewritten.empty();
  if (plan.kind == guard && may_cross_slots && is_served) plan.kind = serve;
  if (plan.kind == serve || kept_keys_.empty()) return;

  const std::vector<std::size_t> places = command.keys_in(request);
  if (std::ranges::none_of(places, [&](std::size_t place) { return kept_keys_.contains(request[place]); })) return;
  plan.kind = serve;
  plan.role = reads_keys(role) || writes_keys(role) ? role : CommandRole::plain;
  if (!plan.keys.empty()) return;
  for (const std::size_t place : places) plan.keys.push_back({place});
}

std::string Transaction::refusal(const Command& command, const redis::Request& request, const RequestPlan& plan) const {
  const CommandRole role = command.role;
  const auto refuse = [&](std::string_view why) {
    return error_reply(fmt::format("ERR {} cannot be inside MULTI{}", upper_case(request.front()), why));
  };
  constexpr std::string_view kTooLarge = ": the transaction is over the gateway's max_request";
  if (plan.kind == RequestPlan::Kind::refuse) return plan.refusal;
  if (role == CommandRole::login || role == CommandRole::subscribe || role == CommandRole::monitor)
    return refuse(" through the gateway");
  const bool kept = plan.kind == RequestPlan::Kind::serve;
  if (role == CommandRole::select ? !kept_.empty() : kept && has_selected())
    return refuse(", since that would have both a SELECT and a rule's key");
  if (plan.kind == RequestPlan::Kind::guard && guarded_bytes(request, plan, !command.writes) > bytes_left_)
    return refuse(kTooLarge);
  if (!kept) return {};
  if (plan.writes_sql())
    return refuse(" on a key whose rule writes to SQL. Send it by itself, or in a pipeline without a transaction.");
  const bool changes =
      role == CommandRole::stateful || role == CommandRole::script || (command.writes && role != CommandRole::expiry);
  if (plan.role == CommandRole::plain && changes)
    return refuse(" after a GET or SET of the same key of a rule, with which it would not be atomic");
  return redis::size_of(request) > bytes_left_ ? refuse(kTooLarge) : "";
}

void Transaction::keep(redis::Request request, const RequestPlan& plan) {
  const redis::Request& meant = plan.rewritten.empty() ? request : plan.rewritten;
  for (const KeyArgument& key : plan.keys) kept_keys_.insert(meant[key.place]);
  bytes_left_ -= redis::size_of(request);
  kept_.emplace_back(in_redis_, std::move(request));
}

void Transaction::queued_in_redis(std::optional<Guarded> guarded) {
  const std::size_t place = in_redis_++;
  if (!guarded) return;
  std::size_t bytes = redis::size_of(guarded->read);
  for (Access& access : guarded->accesses) {
    bytes += sizeof(Access) + access.key.size();
    const auto [known, is_new] = access_of_key_.try_emplace(access.key, accesses_.size());
    if (is_new) {
      accesses_.push_back(access);
      continue;
    }
    Access& earlier = accesses_[known->second];
    // What it reads after a write is its own.
    if (earlier.effect.value_or(Access::Effect::expire) != Access::Effect::expire) access.read.reset();
    earlier.follow_with(access);
  }
  bytes_left_ -= std::min(bytes, bytes_left_);
  guarded_.emplace(place, std::move(*guarded));
}

int Transaction::database_after(const std::vector<std::string_view>& replies, int before) const {
  for (const auto& [place, database] : selections_) {
    if (place < replies.size() && replies[place] == kOk) before = database;
  }
  return before;
}

std::vector<ReplyQueue::Element> Transaction::merge(const std::vector<std::string_view>& replies, const KeyGuard* guard,
                                                    bool resp3) && {
  std::vector<ReplyQueue::Element> elements;
  auto kept = kept_.begin();
  for (std::size_t place = 0; place <= replies.size(); ++place) {
    for (; kept != kept_.end() && kept->first == place; ++kept) elements.emplace_back(std::move(kept->second));
    if (place == replies.size()) break;
    const auto found = guard == nullptr ? guarded_.end() : guarded_.find(place);
    if (found == guarded_.end()) {
      elements.emplace_back(std::string(replies[place]));
    } else if (!found->second.read.empty()) {
      elements.push_back(without_hidden(std::move(found->second), replies[place], *guard, resp3));
    } else {
      const bool lost = std::ranges::any_of(
          found->second.accesses, [guard](const Access& each) { return each.adds() && guard->refuses(each.key); });
      elements.emplace_back(lost_reply(lost ? found->second.if_lost : IfLost::as_is, replies[place], resp3));
    }
  }
  return elements;
}

}  // namespace freshet::gateway
