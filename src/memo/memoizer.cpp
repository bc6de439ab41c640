#include "memo/memoizer.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "model/guard.h"
#include "reader/wait.h"

namespace freshet::memo {
namespace {

using Cause = Untracked::Cause;

std::vector<std::string> keys_of(const Stamps& stamps) {
  std::vector<std::string> keys;
  keys.reserve(stamps.size());
  for (const auto& [key, value] : stamps) keys.push_back(key);
  return keys;
}

}  // namespace

Memoizer::Memoizer(Stores stores, const Clock& clock, Options options)
    : stores_(stores),
      clock_(clock),
      options_(std::move(options)),
      watermarks_([this] { return stores_.values.read_manifest(); }),
      barrier_([this]() -> std::optional<model::Position> {
        try {
          return options_.barrier();
        } catch (const Error& error) {
          log::debug("no position for a cached function: {}", error.what());
          return std::nullopt;
        }
      }),
      shapes_(stores.requests, clock),
      leases_(clock),
      functions_(stores.notes, clock) {}

std::vector<Memoizer::Sight> Memoizer::look(std::span<const std::string_view> keys) {
  model::Look found = stores_.values.look(keys, true);
  const std::vector<model::Evidence> evidences = watermarks_.weigh(found.reading, found.shards, keys.size());
  std::vector<Sight> sights;
  sights.reserve(keys.size());
  for (std::size_t place = 0; place < keys.size(); ++place)
    sights.push_back({std::move(found.keys[place]), evidences[place]});
  return sights;
}

std::optional<Untracked> Memoizer::obstacle(const Grant* parent, const Session& session,
                                            const model::Evidence& evidence, Syntax& syntax) {
  if (!evidence.parsed) return Untracked(Cause::no_leader, "new: Redis has no watermark yet. See `freshet status`.");
  if (evidence.parsed->split_brain)
    return Untracked(Cause::no_leader, "the database has two writable hosts. See `freshet status`.");
  const std::string& text = evidence.parsed->shapes->table.session;
  if (text.empty())
    return Untracked(Cause::no_leader, "the leading follower's config has no [memo]. Reload it with one.");
  const std::lock_guard lock(mutex_);
  if (own_session_.first != text) own_session_ = {text, Session(text)};
  syntax = own_session_.second.syntax(options_.dialect);
  if (const std::string problem = session.problem(own_session_.second, options_.dialect); !problem.empty())
    return Untracked(Cause::session, problem);
  if (parent != nullptr && parent->session.identity() != session.identity())
    leases_.spoil(parent->token, {Cause::session, "it calls a cached function that has another session."});
  return std::nullopt;
}

// Each stamp is judged as a rule's key is, by the watermark of its own shard.
Memoizer::Validity Memoizer::validate(const Entry& entry, Micros now, model::Level level) {
  using Kind = model::Level::Kind;
  if (entry.stamps.empty()) return Validity::fresh;
  std::vector<std::string_view> keys;
  keys.reserve(entry.stamps.size());
  for (const auto& [key, value] : entry.stamps) keys.emplace_back(key);
  const auto take_barrier = [&] { level = {Kind::latest, {}, barrier_.take(clock_.now() + options_.timeout / 2)}; };
  if (level.kind == Kind::latest) take_barrier();
  const Instant deadline = clock_.now() + options_.follower_wait;
  for (;;) {
    const std::vector<Sight> sights = look(keys);
    model::Verdict worst = model::Verdict::fresh;
    bool is_of_another_era = false;
    model::Awaited behind;
    auto sight = sights.begin();
    for (const auto& [key, value] : entry.stamps) {
      const auto& [seen, evidence] = *sight++;
      if (seen.value != value || (evidence.parsed && !evidence.parsed->tracks(key))) return Validity::changed;
      // Its shard has no watermark, or its manifest has just been replaced.
      if (!evidence.parsed) {
        worst = std::max(worst, watermarks_.last() ? model::Verdict::soon : model::Verdict::stale);
        behind = {key};
        continue;
      }
      is_of_another_era =
          is_of_another_era || (level.kind == Kind::after && level.position.value().era != evidence.parsed->mark.era);
      const model::Origin origin{model::Origin::Kind::loaded, evidence.time - (now - entry.began), evidence.basis()};
      const model::Verdict verdict = judge(level, evidence, key, origin);
      if (verdict == model::Verdict::soon) behind = {key, {}, evidence.parsed->text};
      worst = std::max(worst, verdict);
    }
    if (worst == model::Verdict::fresh) return Validity::fresh;
    if (is_of_another_era) {
      take_barrier();
    } else if (worst == model::Verdict::stale || clock_.now() >= deadline) {
      return Validity::unvouched;
    } else {
      reader::wait_for(behind, stores_.values, clock_, deadline);
    }
  }
}

Memoizer::Answer Memoizer::look_up(const Question& question) {
  // If it were another gateway's, that would store its value without this one's stamps.
  const std::shared_ptr<const Grant> parent =
      question.parent.empty() ? nullptr : leases_.find(question.parent, question.user);
  if (!question.parent.empty() && !parent)
    throw Error(
        "the lease of PARENT has ended, or is another gateway's. Send nested calls to the gateway that gave it.");
  Grant grant{.user = question.user,
              .name = question.name,
              .session = question.session ? Session(*question.session) : Session()};
  grant.key = entry_key(options_.name, grant.session.identity(), question.name);
  Sight sight = std::move(look(std::array{std::string_view(grant.key)}).front());
  // The manifest may have been replaced between the two reads.
  if (!sight.evidence.parsed) sight = std::move(look(std::array{std::string_view(grant.key)}).front());
  const model::Evidence& evidence = sight.evidence;
  grant.obstacle = obstacle(parent.get(), grant.session, evidence, grant.syntax);
  if (grant.obstacle) return lend(question, std::move(grant), sight, {}, false);

  std::optional<Entry> entry = sight.seen.value ? Entry::decode(std::move(*sight.seen.value)) : std::nullopt;
  const bool has_value = entry && entry->value && evidence.time < entry->expires;
  const Validity validity = has_value ? validate(*entry, evidence.time, question.level) : Validity::changed;
  if (validity != Validity::fresh) {
    // Where the follower cannot vouch for this value, it could not for another caller's either.
    return lend(question, std::move(grant), sight, entry ? keys_of(entry->stamps) : std::vector<std::string>(),
                validity == Validity::changed);
  }
  ++counters_.hits;
  functions_.hit(question.name, entry->stamps, *evidence.parsed->shapes);
  if (!question.parent.empty())
    leases_.add_value(question.parent, entry->stamps, evidence.time - entry->began, entry->expires - evidence.time);
  std::string_view last;
  for (const auto& [key, value] : entry->stamps) {
    if (std::exchange(last, model::incarnation_of(key)) != model::incarnation_of(key))
      shapes_.keep(key, *evidence.parsed->shapes);
  }
  shapes_.report_use();
  return {Answer::Kind::hit, std::move(entry->value.value())};
}

/// If it is to compute the value `alone`, others wait for it.
Memoizer::Answer Memoizer::lend(const Question& question, Grant grant, const Sight& sight,
                                std::vector<std::string> expected, bool alone) {
  if (!question.may_store && !grant.obstacle)
    grant.obstacle.emplace(Cause::lease, "Redis's ACL does not let this user SET the function's name.");
  grant.token = model::new_lease();
  grant.time = sight.evidence.time;
  if (sight.evidence.parsed) grant.shapes = sight.evidence.parsed->shapes;
  if (alone && !grant.obstacle && !uncacheable_.contains(grant.key) && !leases_.computes(question.parent, grant.key)) {
    const bool is_cached = sight.seen.state == model::Seen::State::cached;
    const model::Claims claims =
        stores_.values.lease(std::array{std::string_view(grant.key)}, grant.token, options_.window,
                             is_cached ? std::optional(sight.seen.origin.time) : std::nullopt);
    if (claims.keys.front() == model::Claim::busy) {
      ++counters_.waits;
      return {};
    }
    grant.is_exclusive = claims.keys.front() == model::Claim::taken;
  }
  ++counters_.misses;
  functions_.missed(question.name);
  Answer answer{Answer::Kind::lease, grant.token};
  leases_.add(std::make_shared<const Grant>(std::move(grant)), question.parent, std::move(expected));
  return answer;
}

Stamps Memoizer::take(std::span<const std::string> stamps, Millis life) {
  std::vector<std::string> values = stores_.stamps.take(stamps, life);
  Stamps taken;
  for (std::size_t place = 0; place < stamps.size(); ++place) taken.emplace(stamps[place], std::move(values[place]));
  return taken;
}

std::vector<std::string> Memoizer::stamps_of(const Statement& statement, const Grant& grant) {
  const auto find = [&](const model::ParsedShapes& shapes) {
    return shapes_.find(statement, grant.session.path(), shapes);
  };
  ShapeFinder::Found found = find(*grant.shapes);
  if (!found.unknown) return std::move(found.stamps);
  const model::Evidence evidence = look(std::array{std::string_view(grant.key)}).front().evidence;
  const model::ParsedShapes& latest = evidence.parsed ? *evidence.parsed->shapes : *grant.shapes;
  if (found = find(latest); found.unknown) shapes_.ask_for(*found.unknown, grant.syntax.dialect, latest);
  return std::move(found.stamps);
}

std::optional<Untracked> Memoizer::reads(std::string_view token, std::string_view user, std::string_view sql,
                                         std::span<const std::string> parameters) {
  const std::shared_ptr<const Grant> grant = leases_.find(token, user);
  if (!grant) {
    ++counters_.untracked[static_cast<std::size_t>(Cause::lease)];
    return Untracked(Cause::lease, "the lease has ended, or is another gateway's.");
  }
  std::optional<Statement> statement;
  try {
    if (grant->obstacle) throw Untracked(*grant->obstacle);
    std::optional<Untracked> earlier = leases_.begin_query(token);
    const std::vector<std::string> stamps = stamps_of(statement.emplace(sql, parameters, grant->syntax), *grant);
    if (earlier) return earlier;
    leases_.add_query(token, take(stamps, kLongestCall));
    return std::nullopt;
  } catch (const Untracked& why) {
    leases_.spoil(token, why);
    ++counters_.untracked[static_cast<std::size_t>(why.cause())];
    // A literal could be someone's secret.
    const std::string_view start = sql.substr(0, sql.find_first_of("'$0123456789"));
    if (why.lasts()) report(why, *grant, statement ? statement->sql(statement->anchorable()) : std::string(start));
    return why;
  } catch (const Error& error) {
    // The client may run the query all the same.
    leases_.spoil(token, {Cause::lease, error.what()});
    throw;
  }
}

void Memoizer::report(const Untracked& why, const Grant& grant, std::string_view shape) {
  const std::string message = fmt::format("for the query {}: {}", quoted(shape), one_line(why.what()));
  // A shape that is over a limit is one of many.
  const bool is_of_shape = why.cause() == Cause::derivation || why.cause() == Cause::statement;
  const std::lock_guard lock(mutex_);
  if (reported_.size() < model::kMostShapes &&
      reported_.insert(digest(why.what() + std::string(is_of_shape ? shape : ""))).second)
    log::warning("{} is not cached, {}", quoted(grant.name), message);
}

void Memoizer::snapshot(std::string_view token, std::string_view user) {
  if (!leases_.find(token, user)) return;
  Stamps taken;
  try {
    taken = take(leases_.expected(token), kLongestCall);
  } catch (const Error& error) {
    log::debug("no stamps were taken ahead of a snapshot: {}", error.what());
  }
  leases_.begin_snapshot(token, taken);
}

bool Memoizer::put(const Grant& grant, const Entry& entry, Millis ttl) {
  const model::Value text = entry.encode();
  const model::Origin origin{model::Origin::Kind::loaded, grant.time, "memo"};
  const std::array fills{model::Fill{grant.key, &text, ttl, origin, std::min(ttl, options_.window)}};
  if (grant.is_exclusive && stores_.values.fill(fills, grant.token) == 1) return true;
  // The stamps make it safe, and a lease only saves work. So it may take one now, unless another has a later value.
  const model::Claims claims =
      stores_.values.lease(std::array{std::string_view(grant.key)}, grant.token, options_.window, grant.time);
  return claims.keys.front() == model::Claim::taken && stores_.values.fill(fills, grant.token) == 1;
}

bool Memoizer::store(std::string_view token, std::string_view user, std::string value, Millis ttl) {
  const std::shared_ptr<const Grant> grant = leases_.find(token, user);
  std::optional<Footprint> footprint = grant ? leases_.end(token, ttl) : std::nullopt;
  if (!footprint) return false;
  const bool is_stored = keep(*grant, *footprint, std::move(value), ttl);
  count(*grant, *footprint, is_stored ? FunctionStats::Outcome::stored : FunctionStats::Outcome::refused, ttl);
  return is_stored;
}

void Memoizer::count(const Grant& grant, const Footprint& footprint, FunctionStats::Outcome outcome, Millis ttl) {
  const std::shared_ptr<const model::ParsedWatermark> mark = watermarks_.last();
  functions_.computed(grant, footprint, outcome, mark ? mark->shapes.get() : nullptr, ttl);
}

bool Memoizer::keep(const Grant& grant, const Footprint& footprint, std::string value, Millis ttl) {
  const Duration left = footprint.expires - clock_.now();
  if (footprint.untracked || left <= Duration::zero()) {
    if (footprint.untracked && footprint.untracked->lasts()) uncacheable_.add(grant.key);
    release(grant);
    return false;
  }
  uncacheable_.remove(grant.key);
  ttl = std::min(ttl, std::chrono::ceil<Millis>(left));
  Entry entry{.stamps = take(keys_of(footprint.stamps), ttl + options_.window),
              .began = grant.time - footprint.age,
              .expires = grant.time + footprint.elapsed + ttl,
              .name = grant.name};
  const std::shared_ptr<const model::ParsedWatermark> mark = watermarks_.last();
  const auto is_tracked = [&mark](const auto& stamp) { return mark && mark->tracks(stamp.first); };
  const bool is_right =
      !footprint.is_late && entry.stamps == footprint.stamps && std::ranges::all_of(entry.stamps, is_tracked);
  if (is_right) entry.value = std::move(value);
  bool is_stored = false;
  if (is_right || footprint.is_late) {
    is_stored = put(grant, entry, ttl) && is_right;
  } else {
    release(grant);
  }
  ++(is_stored ? counters_.stores : counters_.refused_stores);
  shapes_.report_use();
  return is_stored;
}

void Memoizer::abandon(std::string_view token, std::string_view user) {
  const std::shared_ptr<const Grant> grant = leases_.find(token, user);
  const std::optional<Footprint> footprint = grant ? leases_.end(token, std::nullopt) : std::nullopt;
  if (!footprint) return;
  if (footprint->untracked && footprint->untracked->lasts()) uncacheable_.add(grant->key);
  release(*grant);
  count(*grant, *footprint, FunctionStats::Outcome::abandoned, {});
}

void Memoizer::release(const Grant& grant) {
  if (grant.is_exclusive) stores_.values.release(std::array{std::string_view(grant.key)}, grant.token);
  shapes_.report_use();
}

std::optional<std::string> Memoizer::name_of(std::string_view token, std::string_view user) {
  const std::shared_ptr<const Grant> grant = leases_.find(token, user);
  return grant ? std::optional(grant->name) : std::nullopt;
}

}  // namespace freshet::memo
