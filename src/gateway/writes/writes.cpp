#include "gateway/writes/writes.h"

#include <algorithm>

#include "base/log.h"
#include "gateway/auth/permission.h"
#include "gateway/commands/replies.h"
#include "gateway/writes/changes.h"
#include "model/guard.h"
#include "rules/formats/formats.h"

namespace freshet::gateway {

/// One request, in steps.
class Writes::Write : public std::enable_shared_from_this<Write> {
 public:
  Write(Writes& writes, Call call, RequestPlan plan)
      : writes_(writes),
        call_(std::move(call)),
        plan_(std::move(plan)),
        needs_worker_(writes.needs_worker(call_.request, plan_)),
        deferring_(writes.deferring_) {}

  void ask_permission() {
    try {
      // The statement's arguments, their escaped form, and the buffer that they leave by.
      constexpr std::size_t kCopies = 3;
      charge_.require(kCopies * redis::size_of(call_.request));
    } catch (const TooLarge& error) {
      return call_.answer(error_reply(error));
    }
    redis::Pipeline questions;
    add_permission(questions, call_.caller->login.user, call_.request, plan_);
    changes_ = take_changes(call_.request, plan_);
    if (!changes_.refusal.empty()) return call_.answer(changes_.refusal);
    if (changes_.behind.empty()) {
      deferring_.reset();
    } else {
      appender_ = writes_.appender();
    }
    UpstreamConnection& link = appender_ ? *appender_->link() : *links().for_key(call_.request[1]);
    link.ask(questions, [self = shared_from_this()](std::span<redis::Reply> answers) { self->begin(answers); });
  }

 private:
  ConnectionGroup& links() const { return writes_.upstreams_.writing(); }
  cache::ReadThroughCache& cache() const { return writes_.services_.cache; }

  void begin(std::span<const redis::Reply> answers) {
    const std::string refusal =
        permission_refusal(answers, call_.caller->login.user == writes_.upstreams_.own_login().user);
    if (!refusal.empty()) return call_.answer(refusal);
    if (needs_worker_) {
      return writes_.writers_.run(
          call_.caller.get(), [this](Instant deadline) { work(deadline); },
          [self = shared_from_this()](std::string_view error) {
            error.empty() ? self->defer() : self->call_.answer(error);
          });
    }
    try {
      check_deferred();
    } catch (const Error& error) {
      return call_.answer(error_reply(error));
    }
    defer();
  }

  /// A value that can never be written is refused now, while the client is there to be told.
  void check_deferred() const {
    for (const auto& [route, write] : changes_.behind) {
      if (write.value && route->rule().format != rules::Format::text) statement_for(*route, write);
    }
  }

  /// On a worker's thread.
  void work(Instant deadline) {
    check_deferred();
    writes_.omissions_.require_null(changes_.through, deadline);
    writes_.omissions_.require_null(changes_.behind, deadline);
    if (!changes_.through.empty())
      count_ += static_cast<std::int64_t>(writes_.through_.write(changes_.through, deadline));
    if (plan_.role == CommandRole::fill) return fill(deadline);
    try {
      // The client has committed a change, which the replica that fills these keys next must have.
      if (!changes_.dropped.empty() && writes_.services_.has_replicas) cache().invalidate({});
    } catch (const Error& error) {
      log::debug("dropping keys without a position, since the database does not answer: {}", error.what());
    }
  }

  void fill(Instant deadline) {
    const auto [route, write] = std::move(std::exchange(changes_.cached, {}).front());
    const rules::Rule& rule = route->rule();
    const std::string& token = call_.request[2];
    // A guard can hold other things than a lease, which a client could guess.
    const std::optional<Micros> lent = model::lease_date(token);
    const std::string_view key = write.key;
    const Millis ttl =
        changes_.options.expiry.empty() ? reader::jittered(rule.ttl) : Millis(std::stoll(changes_.options.amount));
    if (lent && is_spelled_as_stored(*route, key, deadline)) {
      count_ = cache().string_reader().take_back(key, token, write.value, ttl, *lent) ? 1 : 0;
    } else if (lent) {
      cache().string_store().release({&key, 1}, token);
    }
    if (count_ == 0) ++writes_.services_.tally(rule).refused_fills;
  }

  bool is_spelled_as_stored(const rules::Route& route, std::string_view key, Instant deadline) const {
    try {
      return cache().spelled_as_stored(route, {&key, 1}, deadline).front();
    } catch (const Error& error) {
      log::debug("storing nothing, since the database does not answer: {}", error.what());
      return false;
    }
  }

  void defer() {
    if (!appender_) return change_cache();
    appender_->defer(changes_.behind, [self = shared_from_this()](std::string_view error, model::EntryId id) {
      if (!error.empty() && redis::Redirect::parse(trim(error.substr(1)), {})) {
        self->writes_.upstreams_.primaries().doubt();
        return self->call_.answer(
            error_reply("TRYAGAIN the slot of the write-behind backlog is moving, or its shard is down"));
      }
      if (!error.empty()) return self->call_.answer(error);
      std::optional<model::EntryId>& first = self->call_.caller->first_unflushed;
      if (!first) first = id;
      self->count_ += std::ssize(self->changes_.behind);
      self->change_cache();
    });
  }

  // In a cluster a guard may be redirected where its key is not, so there keys go only once their guards have.
  void change_cache() {
    if (changes_.dropped.empty() && !changes_.options.wants_old) return write_cache_aside();
    redis::Pipeline pipeline;
    if (changes_.options.wants_old) pipeline.add({"GET", plan_.keys.front().match.key});
    for (const cache::RoutedWrite& each : changes_.dropped) pipeline.add({"UNLINK", model::guard_key(each.write.key)});
    const bool cluster = writes_.upstreams_.primaries().is_cluster();
    if (!cluster) add_unlinks(pipeline);
    ask(pipeline, cluster && !changes_.dropped.empty() ? &Write::unguarded : &Write::dropped);
  }

  void add_unlinks(redis::Pipeline& pipeline) const {
    for (const cache::RoutedWrite& each : changes_.dropped) pipeline.add({"UNLINK", each.write.key});
  }

  void ask(const redis::Pipeline& pipeline, void (Write::*next)(std::span<redis::Reply>)) {
    links().ask(pipeline, [self = shared_from_this(), next](std::span<redis::Reply> replies) {
      if (const std::string error = first_error(replies); !error.empty()) return self->call_.answer(error);
      if (replies.front().type == redis::Reply::Type::bulk) self->old_value_ = std::move(replies.front().text);
      (*self.*next)(replies);
    });
  }

  void unguarded(std::span<redis::Reply> /*replies*/) {
    redis::Pipeline keys;
    add_unlinks(keys);
    ask(keys, &Write::dropped);
  }

  void dropped(std::span<redis::Reply> replies) {
    for (const redis::Reply& reply : replies.last(changes_.dropped.size())) count_ += reply.integer;
    write_cache_aside();
  }

  void write_cache_aside() {
    for (const KeyArgument& key : plan_.keys) {
      const bool is_lost = key.match && key.match.rule().load && !key.match.rule().write;
      if (is_lost && plan_.role != CommandRole::del && plan_.role != CommandRole::fill)
        ++writes_.services_.tally(key.match.rule()).refused_fills;
    }
    unanswered_ = changes_.cached.size();
    if (unanswered_ == 0) return pass_others();
    for (auto& [route, write] : std::exchange(changes_.cached, {})) {
      redis::Request part{call_.request.front(), write.key};
      if (write.value) part.push_back(std::move(*write.value));
      const Command& command = writes_.commands_.find(part);
      writes_.guarded_.serve(call_.caller, command, std::move(part),
                             {.kind = RequestPlan::Kind::guard, .role = plan_.role, .keys = {{1, {route, write.key}}}},
                             [self = shared_from_this()](std::string_view reply) { self->part_answered(reply); });
    }
  }

  void part_answered(std::string_view reply) {
    if (is_error(reply)) error_ = reply;
    count_ += parse_integer<std::int64_t>(trim(reply.substr(1))).value_or(0);
    if (--unanswered_ == 0) error_.empty() ? pass_others() : call_.answer(error_);
  }

  void pass_others() {
    if (changes_.others.empty()) return call_.answer(reply());
    call_.caller->pass(changes_.others, [self = shared_from_this()](std::string_view reply) {
      if (is_error(reply)) return self->call_.answer(reply);
      self->count_ += parse_integer<std::int64_t>(trim(reply.substr(1))).value_or(0);
      self->call_.answer(self->reply());
    });
  }

  std::string reply() const {
    if (plan_.role == CommandRole::del || plan_.role == CommandRole::fill) return integer_reply(count_);
    if (plan_.role == CommandRole::hset) return integer_reply(std::ssize(call_.request) / 2 - 1);
    const bool resp3 = call_.caller->login.resp3;
    const auto& [expiry, amount, condition, wants_old] = changes_.options;
    if (wants_old && (condition.empty() || old_value_.has_value() == (condition == "NX")))
      return value_reply(old_value_, resp3);
    if (condition.empty()) return std::string(kOk);
    return lost_reply(wants_old                          ? IfLost::error
                      : plan_.role == CommandRole::setnx ? IfLost::zero
                                                         : IfLost::nil,
                      {}, resp3);
  }

  Writes& writes_;
  Call call_;
  RequestPlan plan_;
  bool needs_worker_;
  std::shared_ptr<const bool> deferring_;
  MemoryCharge charge_{&writes_.services_.memory};
  Changes changes_;
  std::shared_ptr<WriteBehindAppender> appender_;

  std::int64_t count_ = 0;
  model::Value old_value_;
  std::size_t unanswered_ = 0;  ///< Of its parts on cache-aside keys.
  std::string error_;
};

bool Writes::needs_worker(const redis::Request& request, const RequestPlan& plan) const {
  constexpr std::size_t kLongestToParse = 64 * std::size_t{1024};
  const bool is_long = redis::size_of(request) > kLongestToParse;
  return plan.role == CommandRole::fill || std::ranges::any_of(plan.keys, [&](const KeyArgument& key) {
           if (!key.match) return false;
           const rules::Rule& rule = key.match.rule();
           if (plan.role != CommandRole::del && runs_sql(plan.role, rule) && omits_fields(rule, request)) return true;
           if (runs_sql(plan.role, rule)) return !rule.behind || (is_long && rule.format != rules::Format::text);
           return services_.has_replicas && rule.load.has_value();
         });
}

bool Writes::must_wait(const RequestPlan& plan) const {
  const auto defers = [&](const KeyArgument& key) {
    return key.match && key.match.rule().behind && runs_sql(plan.role, key.match.rule());
  };
  return !*deferring_ && std::ranges::any_of(plan.keys, defers);
}

Lane Writes::lane_of(const redis::Request& request, const RequestPlan& plan) const {
  const auto is_guarded = [&](const KeyArgument& key) {
    return key.match.rule().is_cache_aside() && !runs_sql(plan.role, key.match.rule());
  };
  if (plan.is_mixed() || std::ranges::any_of(plan.keys, is_guarded) || needs_worker(request, plan)) return Lane::alone;
  const auto deferred =
      std::ranges::count_if(plan.keys, [&](const KeyArgument& key) { return runs_sql(plan.role, key.match.rule()); });
  if (deferred == std::ssize(plan.keys)) return Lane::defer;
  // In a cluster, a redirect would let a later write overtake.
  return deferred == 0 && !upstreams_.primaries().is_cluster() ? Lane::drop : Lane::alone;
}

const std::shared_ptr<WriteBehindAppender>& Writes::appender() {
  const std::shared_ptr<UpstreamConnection>& link = upstreams_.behind().for_key(backlog_key_);
  if (!appender_ || appender_->link() != link) appender_ = WriteBehindAppender::open(services_, loop_, link);
  return appender_;
}

void Writes::serve(Call call, RequestPlan plan) {
  std::make_shared<Write>(*this, std::move(call), std::move(plan))->ask_permission();
}

}  // namespace freshet::gateway
