#include "explain/key_explanation.h"

#include <fmt/format.h>

#include <algorithm>

#include "audit/reports/text_report.h"
#include "audit/subject.h"
#include "base/error.h"
#include "base/text.h"
#include "rules/mapping/binding.h"

namespace freshet::explain {
namespace {

using namespace std::chrono_literals;
using Result = audit::Comparison::Result;

std::string describe_state(const audit::KeyState& state) {
  using enum audit::KeyState::Kind;
  if (state.kind == nothing) return "No.";
  const std::string what = state.kind == string    ? "a string of " + format_bytes(state.size)
                           : state.kind == hash    ? "a hash"
                           : state.kind == absence ? "\"no such row\""
                                                   : "neither a string nor a hash";
  return fmt::format("Yes, as {}, {}.", what, state.ttl ? "for another " + format_duration(*state.ttl) : "with no TTL");
}

std::string describe_origin(const Sight& sight) {
  using enum model::Origin::Kind;
  const model::Origin& origin = sight.seen.origin;
  if (origin.kind == own) return " The application wrote it without a miss.";
  if (origin.kind == edited) return " The application has changed it since it was loaded.";
  if (origin.kind == unknown) return sight.seen.lease.empty() ? "" : " Someone is loading it.";
  return fmt::format(" It was loaded {} ago.", format_duration(std::max(Micros(0), sight.evidence.time - origin.time)));
}

/// Whether the gateway's readers of `rule` get WRONGTYPE.
bool has_wrong_type(const rules::Rule& rule, audit::KeyState::Kind kind) {
  using Kind = audit::KeyState::Kind;
  return rule.load && kind == (rule.format == rules::Format::hash ? Kind::string : Kind::hash);
}

void name_rule(const rules::Rule& rule, Explanation& out) {
  out.rule = rule.name;
  out.facts.push_back({"Rule", fmt::format("{}, at {}.", rule.name, rule.where)});
}

std::string spelling_cause(std::string_view proper_key) {
  return fmt::format("Its spelling. Have the application use {}.", quoted(proper_key));
}

void conclude_misspelled(std::string_view proper_key, Explanation& out) {
  out.facts.push_back({"Cause", spelling_cause(proper_key)});
  out.conclude(Verdict::stale, "It is spelled so that no change would drop it.");
}

class KeyExplainer {
 public:
  KeyExplainer(Inquiry& inquiry, const rules::Router& router, const rules::Match& match, const db::Schema* schema,
               Explanation& explanation)
      : inquiry_(inquiry),
        router_(router),
        route_(*router.plainest(match.route.get(), match.key)),
        key_(match.key),
        schema_(schema),
        out_(explanation),
        index_(static_cast<std::size_t>(std::ranges::find(rules(), rule_.name, &rules::Rule::name) - rules().begin())),
        servers_(inquiry.config(), audit::RateLimiter(0, inquiry.options().stop), 3s) {}

  void run() {
    name_rule(rule_, out_);
    if (schema_ != nullptr) add_tables(out_.tables, outline_dependencies(rules(), *schema_, index_), true);
    add_other_rules();
    if (!inquiry_.redis_failure().empty()) return out_.conclude(Verdict::unknown, redis_down(inquiry_.redis_failure()));
    try {
      examine();
    } catch (const Stopped&) {
      throw;
    } catch (const Error& error) {
      // In a cluster, the key's shard alone may be down.
      out_.conclude(Verdict::unknown, redis_down(error.what()));
      inquiry_.add_history(out_, topic_, {});
    }
  }

 private:
  const rules::Rules& rules() const { return inquiry_.config().rules; }

  void add_other_rules() {
    for (const std::shared_ptr<const rules::Route>& other : router_.routes()) {
      if (!other || other.get() == &route_ || !other->owns(key_)) continue;
      topic_.rules.insert(other->rule().name);
      out_.facts.push_back({"Other rule", other->rule().name + " matches it too, so its changes can drop it."});
    }
  }

  void examine() {
    look();
    const audit::KeyState state = servers_.keyspace().measure({&key_, 1}).front();
    const bool is_pending = rule_.writes_behind() && servers_.keyspace().pending({&key_, 1}).front();
    out_.cached = state.kind != audit::KeyState::Kind::nothing;
    out_.ttl = state.ttl;
    out_.facts.push_back({"Cached", describe_state(state) + describe_origin(sight_)});
    if (is_pending) {
      out_.facts.push_back(
          {"Write-behind",
           "A write to it has yet to reach SQL. Meanwhile the gateway's readers get what was written."});
    }
    if (rule_.writes_behind() && !is_pending && servers_.keyspace().has_dead_letter(key_))
      out_.facts.push_back({"Write-behind", "SQL has refused its last write. See `freshet dead-letters`."});
    const std::string gap = why_changes_are_missed();
    inquiry_.add_history(out_, topic_, gap.empty() ? why_unlisted() : gap);
    const std::string doubt = gap.empty() ? why_not_yet_dropped() : gap;
    add_vouching(doubt);
    conclude(doubt, is_pending, state.kind);
  }

  audit::Sighting sight(const rules::Route& route, audit::Scrutiny scrutiny, const std::string& obstacle = {}) {
    audit::Sighting seen = servers_.compare_batch()(route, {&key_, 1}, scrutiny).front();
    if (!obstacle.empty()) seen.comparison = audit::cannot_compare(obstacle);
    return seen;
  }

  audit::Sighting compare() {
    using enum audit::Scrutiny;
    const bool for_stranger = inquiry_.options().for_stranger;
    if (!inquiry_.database_failure().empty()) return sight(route_, ttl_only, inquiry_.database_failure());
    try {
      if (!for_stranger || rule_.audit_decoder.empty()) return sight(route_, full);
      // Without a query, only the key's spelling is checked.
      rules::Rule unread = rule_;
      unread.load = unread.audit_load = std::nullopt;
      return sight(rules::Route(std::move(unread), route_.basis()), full,
                   "its rule has a decoder, which only `freshet explain` and `freshet audit` run");
    } catch (const Stopped&) {
      throw;
    } catch (const Error& error) {
      // The database's message can quote a row.
      return sight(route_, ttl_only,
                   for_stranger ? "its query has failed. `freshet explain` shows the error" : error.what());
    }
  }

  /// One look can fall between a commit and its delete. So a value is stale only if the same bytes are still wrong
  /// after the follower has had its turn, and again after another.
  void look() {
    constexpr int kLooksToBeStale = 3;
    constexpr int kMostLooks = 6;
    seen_ = compare();
    sight_ = inquiry_.look_after_follower({&key_, 1}).front();
    for (int alike = 1, looks = 1; seen_.present && seen_.comparison.is_stale() && alike < kLooksToBeStale; ++looks) {
      if (looks == kMostLooks) {
        seen_.comparison = audit::cannot_compare("it keeps changing, from one outdated value to another");
        return;
      }
      if (looks > 1) sight_ = inquiry_.look_after_follower({&key_, 1}).front();
      const std::size_t before = seen_.fingerprint;
      seen_ = compare();
      alike = seen_.fingerprint == before ? alike + 1 : 1;
    }
  }

  /// Empty if the follower has read every change that bears on the key.
  std::string why_changes_are_missed() {
    if (std::string problem = inquiry_.follower_problem(sight_); !problem.empty()) return problem;
    const model::Manifest& leaders = inquiry_.manifest();
    if (const auto why = leaders.uncached.find(rule_.definition); why != leaders.uncached.end())
      return rules::uncached_problem(rule_.name, why->second);
    if (!model::is_followed(route_.at({}), sight_.evidence))
      return "the leader does not have the rule as this config has it. See `freshet status`.";
    if (schema_ == nullptr) return {};
    for (const db::Dependency& entry : dependencies(rules(), schema_->derivations, index_)) {
      const model::Table& table = schema_->tables.at(entry.table);
      if (table.exists() && table.blind.empty()) continue;
      return fmt::format("the table {} is not followed: {}. Run `freshet check`.", quoted(entry.table),
                         table.exists() ? table.blind : "it does not exist");
    }
    return {};
  }

  /// Empty if the follower has acted on all of those.
  std::string why_not_yet_dropped() const {
    const model::ParsedWatermark& mark = *sight_.evidence.parsed;
    if (mark.slots && !(*mark.slots)[model::key_slot(key_)])
      return "its hash slot has moved, and has yet to be purged.";
    if (mark.speaks_for(key_)) return {};
    const std::optional<model::PurgeProgress>& purging = mark.mark.report.purging;
    return fmt::format("a purge or a sweep that covers it is still under way{}. `freshet sync` waits for that.",
                       purging ? fmt::format(", at {}%", purging->percent) : "");
  }

  /// Whether nobody knows that the value was read from the database after its last change.
  bool lacks_origin() const {
    return seen_.present && route_.at({.kind = model::Level::Kind::latest}).rules_out(sight_.seen.origin.kind);
  }

  /// Without the row, nobody can tell how it spelled the key.
  bool may_be_misspelled() const {
    return route_.folds() && seen_.present && seen_.comparison.result == Result::row_gone;
  }

  /// Empty if the changes to its row are listed under this key.
  std::string why_unlisted() const {
    if (!seen_.proper_key.empty()) return fmt::format("those to its row drop {} instead.", quoted(seen_.proper_key));
    return may_be_misspelled() ? "its row may have spelled it otherwise." : "";
  }

  template <class Test>
  bool has_change(Test test) const {
    return out_.history && std::ranges::any_of(out_.history->changes, test);
  }

  void add_vouching(const std::string& doubt) {
    out_.vouched = doubt.empty() && why_unlisted().empty() && !lacks_origin();
    std::string text = seen_.present ? "Yes. The follower has applied every commit, so readers at any level get it."
                                     : "It would be. The follower has applied every commit.";
    if (!doubt.empty()) {
      text = "No: " + doubt;
    } else if (!seen_.proper_key.empty()) {
      text = fmt::format("No: no change would drop it, since its row spells it {}.", quoted(seen_.proper_key));
    } else if (may_be_misspelled()) {
      text = "Only if its row spelled it just so.";
    } else if (lacks_origin()) {
      text =
          "No. Changes drop it, but it was not stored through the gateway in answer to a miss, so it may have been old "
          "by then.";
    } else if (!seen_.present && route_.folds()) {
      text = "It would be, if its row spells it just so. The follower has applied every commit.";
    } else if (rule_.max_staleness > 0ms) {
      text = fmt::format("Yes, up to its max_staleness of {}.", format_duration(rule_.max_staleness));
    }
    out_.facts.push_back({"Vouched for", text});
  }

  std::string describe_difference() const {
    const audit::Comparison& found = seen_.comparison;
    if (!inquiry_.options().for_stranger) return audit::describe_difference(found) + ".";
    if (found.result == Result::row_gone) return "Its row is gone.";
    return found.result == Result::row_exists ? "The row exists." : "It differs. `freshet explain` shows how.";
  }

  std::string how_to_mend() const {
    return rule_.erase ? "To mend it, run `freshet audit --repair`. A DEL through the gateway would delete its row."
                       : "To mend it, DEL the key. `freshet audit --repair` mends all such keys.";
  }

  std::string likely_cause(const std::string& doubt) const {
    if (!seen_.proper_key.empty()) return spelling_cause(seen_.proper_key);
    if (!doubt.empty()) return "The follower has not dropped it, since " + doubt;
    if (has_change([](const journal::ChangeReport& change) { return change.due_ms != 0; }))
      return fmt::format("max_staleness lets it outlive a change by {}.", format_duration(rule_.max_staleness));
    const std::string otherwise = "it rests on something that the rule does not follow. " + how_to_mend();
    if (!has_change(&journal::ChangeReport::is_certain)) {
      return fmt::format(
          "No remembered change is known to have dropped it. {}It may have been stored wrong, or the "
          "rule's query does not give what is cached, or {}",
          may_be_misspelled() ? "Its row may have spelled it otherwise, as in another letter case. " : "", otherwise);
    }
    if (!lacks_origin() && sight_.seen.origin.kind != model::Origin::Kind::unknown)
      return "It was stored after its last change. So it was read from a replica or an old snapshot, or " + otherwise;
    return "Probably a late fill: a change dropped it, and then someone stored the old value. The gateway refuses "
           "those, if all writes go through it. Otherwise " +
           otherwise;
  }

  void conclude(const std::string& doubt, bool is_pending, audit::KeyState::Kind kind) {
    const audit::Comparison& found = seen_.comparison;
    if (!seen_.present && is_pending) return out_.conclude(Verdict::right, "A write to it is on its way to SQL.");
    if (!seen_.present) return out_.conclude(Verdict::absent, "It is not cached, so it cannot be stale.");
    if (found.is_stale()) {
      out_.facts.push_back({"Database", describe_difference()});
      out_.facts.push_back({"Cause", likely_cause(doubt)});
      return out_.conclude(Verdict::stale, "It is stale.");
    }
    if (!seen_.proper_key.empty()) return conclude_misspelled(seen_.proper_key, out_);
    if (has_wrong_type(rule_, kind)) {
      out_.facts.push_back({"Cause", "It was stored around the gateway, or under another `format`. " + how_to_mend()});
      return out_.conclude(Verdict::stale, "It has another type than its rule gives, so readers get WRONGTYPE.");
    }
    if (found.result == Result::unknown) {
      out_.facts.push_back(
          {"Database", fmt::format("Not compared: {}{}", found.detail, found.detail.ends_with('.') ? "" : ".")});
      return out_.conclude(Verdict::unknown, "It is cached, but cannot be compared with the database.");
    }
    out_.facts.push_back({"Database", "The same."});
    out_.conclude(Verdict::right, "It is right.");
  }

  Inquiry& inquiry_;
  const rules::Router& router_;
  const rules::Route& route_;
  const rules::Rule& rule_ = route_.rule();
  const std::string& key_;
  const db::Schema* schema_;
  Explanation& out_;
  std::size_t index_;
  audit::AuditServers servers_;
  audit::Sighting seen_;
  Sight sight_;
  journal::Topic topic_{.rules = {rule_.name}, .keys = {key_}};
};

}  // namespace

void explain_key(Inquiry& inquiry, const rules::Router& router, const rules::Match& match, const db::Schema* schema,
                 Explanation& explanation) {
  KeyExplainer(inquiry, router, match, schema, explanation).run();
}

void explain_misspelled(const rules::Match& meant, Explanation& explanation) {
  explanation.cached = true;
  explanation.vouched = false;
  name_rule(meant.rule(), explanation);
  conclude_misspelled(meant.key, explanation);
}

}  // namespace freshet::explain
