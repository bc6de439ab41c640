#include "gateway/reads.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "gateway/permission.h"
#include "gateway/read_replies.h"
#include "gateway/replies.h"
#include "protocol/guard.h"
#include "redis/commands.h"
#include "redis/look.h"
#include "redis/misses.h"

namespace freshet::gateway {

/// One request. Each step deals with the keys that the earlier ones have left without a value.
class Reads::Read : public std::enable_shared_from_this<Read> {
 public:
  Read(Reads& reads, std::shared_ptr<Caller> caller, std::vector<Screened> keys, OnScreened then)
      : reads_(reads), call_{std::move(caller)}, on_screened_(std::move(then)) {
    plan_.keys.reserve(keys.size());
    for (Screened& key : keys) {
      const rules::Match& match = plan_.keys.emplace_back(KeyArgument{0, std::move(key.match)}).match;
      wanted_.push_back({match.route.get(), match.rule().at(std::move(key.level))});
      keys_.emplace_back(match.key);
    }
  }

  Read(Reads& reads, Call call, Plan plan) : reads_(reads), call_(std::move(call)), plan_(std::move(plan)) {
    std::unordered_map<std::string_view, std::size_t> known;
    for (const KeyArgument& key : plan_.keys) {
      std::size_t& index = wanted_of_key_.emplace_back(kNotWanted);
      // To MGET, a hash is no value.
      if (!key.match || (plan_.role == Role::mget && is_hash(key.match.rule()))) continue;
      index = plan_.keys.size() == 1 ? 0 : known.try_emplace(key.match.key, wanted_.size()).first->second;
      if (index < wanted_.size()) continue;
      const rules::Rule& rule = key.match.rule();
      wanted_.push_back({key.match.route.get(), rule.at(plan_.level.value_or(call_.caller->level_for(rule)))});
      keys_.emplace_back(key.match.key);
    }
  }

  void begin() {
    has_overlays_ = std::ranges::any_of(wanted_, [](const Wanted& each) { return each.rule().writes_behind(); });
    if (!has_overlays_ || !is_cluster()) return look();

    // An overlay goes once its key has been invalidated, so it must be read before the key, which is on another node.
    redis::Pipeline overlays;
    reads_.backlog_.add_overlays(overlays, keys_);
    reads_.upstreams_.reading().ask(overlays, [self = shared_from_this()](std::span<redis::Reply> replies) {
      if (const std::string error = first_error(replies); !error.empty()) return self->call_.answer(error);
      self->overlays_ = std::move(replies.front());
      self->look();
    });
  }

 private:
  static constexpr std::size_t kNotWanted = SIZE_MAX;

  struct Wanted {
    const rules::Route* route = nullptr;
    protocol::Level level;
    std::optional<protocol::Value> value;
    bool cached = false;      ///< At the first look, whether or not that would do.
    protocol::Origin origin;  ///< Of that value.
    Stamps::Evidence evidence;

    const rules::Rule& rule() const { return route->rule(); }
  };

  /// Some keys of one rule and level, and their indexes in `wanted_`.
  struct Group {
    std::vector<std::string_view> keys;
    std::vector<std::size_t> indexes;
  };
  using Groups = std::vector<Group>;

  void fail(std::string_view error) const { on_screened_ ? on_screened_(error, {}) : call_.answer(error); }
  protocol::ReaderCounters& tally(const rules::Rule& rule) const { return reads_.services_.tallies.of(rule); }
  redis::ValueType type() const {
    if (on_screened_) return redis::ValueType::any;
    return is_hash(wanted_.front().rule()) ? redis::ValueType::hash : redis::ValueType::string;
  }

  template <class Condition>
  Groups unanswered(const Condition& condition) const {
    Groups groups;
    std::map<const rules::Route*, std::size_t> latest;
    for (std::size_t index = 0; index < wanted_.size(); ++index) {
      if (wanted_[index].value || !condition(wanted_[index])) continue;
      const auto [known, is_new] = latest.try_emplace(wanted_[index].route, groups.size());
      if (is_new || wanted_[groups[known->second].indexes.front()].level != wanted_[index].level) {
        known->second = groups.size();
        groups.emplace_back();
      }
      Group& group = groups[known->second];
      group.keys.push_back(keys_[index]);
      group.indexes.push_back(index);
    }
    return groups;
  }

  /// Has `workers` get the values of `groups` by `get`, and goes on with `next`.
  template <class Get>
  void fetch(Workers& workers, Groups groups, const Get& get, void (Read::*next)()) {
    if (groups.empty()) return (this->*next)();
    const auto work = [this, get, groups = std::move(groups)](Instant) {
      for (const Group& group : groups) {
        auto values = get(wanted_[group.indexes.front()], group.keys);
        for (std::size_t place = 0; place < values.size(); ++place)
          wanted_[group.indexes[place]].value = std::move(values[place]);
      }
    };
    workers.run(call_.caller.get(), work, [self = shared_from_this(), next](std::string_view error) {
      error.empty() ? (*self.*next)() : self->fail(error);
    });
  }

  bool is_cluster() const { return reads_.upstreams_.primaries().is_cluster(); }

  void look() {
    Links& links = reads_.upstreams_.reading();
    const std::shared_ptr<const redis::Layout> layout = reads_.upstreams_.primaries().layout();
    const std::string& user = call_.caller->login.user;
    redis::Pipeline& pipeline = reads_.pipeline_;
    pipeline.clear();
    // For the gateway's own user, the look itself is the question.
    if (!on_screened_ && (user != reads_.upstreams_.own_login().user || keys_.empty()))
      add_permission(pipeline, user, call_.request, plan_);
    questions_ = pipeline.commands();

    for (std::size_t index = 0; index < wanted_.size(); ++index) {
      const redis::Node& node = layout->node_for(keys_[index]);
      wanted_[index].evidence = reads_.stamps_.ask(links.to(node.host), node);
    }
    if (has_overlays_ && !is_cluster()) reads_.backlog_.add_overlays(pipeline, keys_);
    for (std::size_t first = 0; first < keys_.size(); first += keys_in_a_look()) {
      redis::add_look(pipeline, std::span(keys_).subspan(first, keys_in_a_look()), type());
    }
    links.ask(*layout, pipeline, Links::Redirects::report,
              [self = shared_from_this()](std::span<redis::Reply> replies) { self->looked(replies); });
  }

  std::size_t keys_in_a_look() const { return is_cluster() ? 1 : keys_.size(); }

  void looked(std::span<redis::Reply> replies) {
    std::string error = permission_refusal(
        replies.first(questions_), keys_.empty() && call_.caller->login.user == reads_.upstreams_.own_login().user);
    if (error.empty()) error = first_other_error(replies.subspan(questions_));
    if (!error.empty()) return fail(error);
    try {
      if (!keys_.empty()) weigh(replies.subspan(questions_));
    } catch (const Error& failure) {
      return fail(error_reply(failure));
    }
    const auto peek = [this](const Wanted& first, Caches::Keys keys) {
      Caches& caches = reads_.services_.caches;
      return on_screened_ ? caches.peek_any(first.rule(), keys, first.level, &tally(first.rule()))
                          : caches.peek(first.rule(), keys, first.level, &tally(first.rule()));
    };
    fetch(reads_.lookers_, unanswered([](const Wanted& each) { return each.cached; }), peek,
          plan_.role == Role::lease ? &Read::lease : &Read::load);
  }

  void weigh(std::span<redis::Reply> replies) {
    if (has_overlays_ && !is_cluster()) {
      overlays_ = std::move(replies.front());
      replies = replies.subspan(1);
    }
    const std::size_t count = keys_in_a_look();
    const std::size_t commands = redis::commands_in_look(count, type());
    for (std::size_t first = 0; first < keys_.size(); first += count, replies = replies.subspan(commands)) {
      const bool strayed = std::ranges::any_of(replies.first(commands), redis::is_about_slot);
      std::vector<protocol::Seen> seen =
          strayed ? std::vector<protocol::Seen>(count) : redis::read_look(replies, count, type());
      for (std::size_t place = 0; place < count; ++place) weigh_one(first + place, std::move(seen[place]), strayed);
    }
  }

  void weigh_one(std::size_t index, protocol::Seen seen, bool strayed) {
    Wanted& each = wanted_[index];
    if (has_overlays_) each.value = redis::BacklogKeys::read_overlay(redis::element(overlays_, index));
    // The lookers follow redirects.
    each.cached = strayed || seen.state == protocol::Seen::State::cached;
    each.origin = seen.origin;
    // `latest` has no barrier yet, and so is never met here.
    const protocol::Level level = reads_.services_.caches.in_effect(each.level);
    if (!each.value && each.cached && !strayed &&
        judge(level, *each.evidence, keys_[index], seen.origin) == protocol::Verdict::fresh) {
      each.value.emplace(std::move(seen.value));
    }
    if (each.value) ++tally(each.rule()).hits;
  }

  /// For a key that is left to the client to load.
  void count_unanswered(const Wanted& key) const {
    ++(key.cached ? tally(key.rule()).bypasses : tally(key.rule()).misses);
  }

  void load() {
    const auto read = [this](const Wanted& first, Caches::Keys keys) {
      return reads_.services_.caches.read(*first.route, keys, first.level, &tally(first.rule()));
    };
    fetch(reads_.loaders_, unanswered([](const Wanted& each) { return each.rule().load.has_value(); }), read,
          &Read::open_misses);
  }

  void open_misses() {
    redis::Pipeline pipeline;
    std::vector<std::size_t> missed;
    for (std::size_t index = 0; index < wanted_.size(); ++index) {
      if (wanted_[index].value && wanted_[index].rule().is_cache_aside()) call_.caller->notes.hit(keys_[index]);
      if (wanted_[index].value) continue;
      count_unanswered(wanted_[index]);
      if (wanted_[index].rule().write) continue;
      const Wanted& key = wanted_[index];
      redis::add_miss(pipeline, keys_[index], key.rule().fill_window, !on_screened_,
                      key.cached ? std::optional(key.origin.time) : std::nullopt);
      missed.push_back(index);
    }
    if (missed.empty()) return pass_others();
    reads_.upstreams_.writing().ask(pipeline, [self = shared_from_this(), missed](std::span<redis::Reply> replies) {
      self->misses_opened(missed, replies);
    });
  }

  void misses_opened(const std::vector<std::size_t>& missed, std::span<redis::Reply> replies) {
    if (const std::string error = first_other_error(replies); !error.empty()) return fail(error);
    redis::Pipeline blind;
    for (std::size_t place = 0; place < missed.size(); ++place) {
      const std::string_view key = keys_[missed[place]];
      const Millis window = wanted_[missed[place]].rule().fill_window;
      if (is_about_slot(replies[place])) redis::add_blind_miss(blind, key, window);
      if (replies[place].type == redis::Reply::Type::bulk) call_.caller->notes.missed(key, replies[place].text, window);
    }
    if (plan_.role == Role::get && replies.front().type == redis::Reply::Type::integer) return fail(kWrongType);
    if (blind.commands() == 0) return pass_others();
    reads_.upstreams_.writing().ask(blind, [self = shared_from_this()](std::span<redis::Reply> counted) {
      const std::string error = first_error(counted);
      error.empty() ? self->pass_others() : self->fail(error);
    });
  }

  void end_screening() const {
    std::vector<std::string> hidden;
    for (std::size_t index = 0; index < wanted_.size(); ++index) {
      if (wanted_[index].cached && !wanted_[index].value) hidden.emplace_back(keys_[index]);
    }
    on_screened_({}, hidden);
  }

  void pass_others() {
    if (on_screened_) return end_screening();
    if (!plan_.is_mixed()) return finish({});
    Request others{"MGET"};
    for (const KeyArgument& key : plan_.keys) {
      if (!key.match) others.push_back(call_.request[key.place]);
    }
    call_.caller->pass(others, [self = shared_from_this(), count = others.size() - 1](std::string_view reply) {
      const auto elements = elements_of(reply);
      elements && elements->size() == count ? self->finish(*elements) : self->call_.answer(reply);
    });
  }

  const protocol::Value& value_of_key(std::size_t key) const {
    static const protocol::Value none;
    const std::size_t index = wanted_of_key_[key];
    return index == kNotWanted || !wanted_[index].value ? none : *wanted_[index].value;
  }

  void finish(const std::vector<std::string_view>& others) const {
    const bool resp3 = call_.caller->login.resp3;
    const std::size_t most = reads_.services_.options.max_output;
    if (plan_.role != Role::mget)
      return call_.answer(single_key_reply(plan_.role, call_.request, value_of_key(0), resp3, most));
    std::string reply;
    redis::append_header(reply, '*', plan_.keys.size());
    auto other = others.begin();
    for (std::size_t key = 0; key < plan_.keys.size(); ++key) {
      if (reply.size() > most) return call_.answer(too_long_reply(most));
      if (plan_.keys[key].match) {
        append_value(reply, value_of_key(key), resp3);
      } else {
        reply += *other++;
      }
    }
    reply.size() > most ? call_.answer(too_long_reply(most)) : call_.answer(reply);
  }

  void lease() {
    if (wanted_.front().value) return finish({});
    count_unanswered(wanted_.front());
    const auto reply = std::make_shared<std::string>();
    const auto work = [this, reply](Instant) {
      const Wanted& key = wanted_.front();
      const std::string token = protocol::dated_lease(key.evidence->time);
      const bool renews = key.cached && (key.level.renews() || key.level.rules_out(key.origin.kind));
      const protocol::Claim claim =
          reads_.services_.caches.string_reader().lend(keys_.front(), token, key.level, key.rule().fill_window,
                                                       renews ? std::optional(key.origin.time) : std::nullopt);
      // Where no value that is cached would do for this client, it must load, with a token that will store nothing.
      const bool wait = claim == protocol::Claim::busy && (!key.cached || renews);
      *reply = claim == protocol::Claim::unusable ? std::string(kWrongType) : wait ? wait_reply() : lease_reply(token);
    };
    reads_.lookers_.run(call_.caller.get(), work, [self = shared_from_this(), reply](std::string_view error) {
      self->call_.answer(error.empty() ? *reply : error);
    });
  }

  Reads& reads_;
  Call call_;
  Plan plan_;
  OnScreened on_screened_;                  ///< Null, unless it only screens.
  std::vector<Wanted> wanted_;              ///< Each key once.
  std::vector<std::string_view> keys_;      ///< Of those.
  std::vector<std::size_t> wanted_of_key_;  ///< For each of the plan's keys.
  std::size_t questions_ = 0;
  bool has_overlays_ = false;
  redis::Reply overlays_;
};

Reads::Reads(const Services& services, EventLoop& loop, Upstreams& upstreams, Workers& lookers, Workers& loaders)
    : services_(services),
      upstreams_(upstreams),
      lookers_(lookers),
      loaders_(loaders),
      stamps_(upstreams.primaries(), services.name),
      hits_(loop, upstreams, stamps_, services,
            [this](Call call, Plan plan) { look(std::move(call), std::move(plan)); }),
      backlog_(services.name) {}

void Reads::serve(Call call, Plan plan) {
  const rules::Match& match = plan.keys.front().match;
  if (plan.role == Role::get && !plan.level && match.key == call.request[1] && Hits::takes(*call.caller, match.rule()))
    return hits_.add(call.caller, call.number, match.route, match.key);
  look(std::move(call), std::move(plan));
}

void Reads::screen(std::shared_ptr<Caller> caller, std::vector<Screened> keys, OnScreened then) {
  std::make_shared<Read>(*this, std::move(caller), std::move(keys), std::move(then))->begin();
}

void Reads::look(Call call, Plan plan) {
  std::make_shared<Read>(*this, std::move(call), std::move(plan))->begin();
}

}  // namespace freshet::gateway
