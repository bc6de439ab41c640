#include "explain/function_explanation.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "memo/entry.h"
#include "memo/function_note.h"
#include "model/guard.h"
#include "rules/rule_list.h"

namespace freshet::explain {
namespace {

struct StoredCall {
  memo::Entry entry;
  Micros time{0};  ///< By its shard's clock, when it was read.
};

/// Of the values that `keys` have, the youngest.
std::optional<StoredCall> find_call(Inquiry& inquiry, const std::vector<std::string>& keys) {
  std::optional<StoredCall> found;
  if (keys.empty()) return found;
  for (Sight& sight : inquiry.look(keys)) {
    std::optional<memo::Entry> entry = memo::Entry::decode(std::move(sight.seen.value).value_or(""));
    if (entry && (!found || entry->began > found->entry.began)) found = {std::move(*entry), sight.evidence.time};
  }
  return found;
}

std::set<std::string> shapes_of(const memo::Entry& entry, const model::ShapeTable& table) {
  std::set<std::string_view> incarnations;
  for (const auto& [stamp, value] : entry.stamps) incarnations.insert(model::incarnation_of(stamp));
  std::set<std::string> ids;
  for (const auto& [id, known] : table.shapes) {
    if (known.tracking && incarnations.contains(known.tracking->incarnation)) ids.insert(id);
  }
  return ids;
}

void add_queries(Inquiry& inquiry, const std::set<std::string>& ids, Explanation& out) {
  const std::shared_ptr<const db::MemoSettings>& settings = inquiry.config().memo;
  std::vector<db::ShapeQuery> queries;
  for (const auto& [id, known] : inquiry.manifest().memo.shapes) {
    if (!ids.contains(id) || !known.tracking) continue;
    out.facts.push_back({"Query shape", known.shape.sql});
    queries.push_back({db::SqlTemplate(known.shape.sql, settings->dialect), known.shape.path, settings});
  }
  rules::RuleList shapes({});
  shapes.set_shapes(queries);
  const std::shared_ptr<const db::Schema> schema = inquiry.read_schema(shapes.all());
  for (std::size_t shape = 0; schema && shape < queries.size(); ++shape)
    add_tables(out.tables, outline_dependencies(shapes.all(), *schema, shape), false);
}

/// Returns why the follower may have missed changes; empty if it has not.
std::string judge_call(Inquiry& inquiry, const StoredCall& call, Explanation& out) {
  const memo::Entry& entry = call.entry;
  std::vector<std::string> stamps;
  stamps.reserve(entry.stamps.size());
  for (const auto& [stamp, value] : entry.stamps) stamps.push_back(stamp);
  const std::vector<Sight> sights = stamps.empty() ? std::vector<Sight>() : inquiry.look_after_follower(stamps);
  std::string dropped;
  std::string doubt;
  for (std::size_t place = 0; place < sights.size(); ++place) {
    const auto& [seen, evidence] = sights[place];
    if (doubt.empty()) doubt = inquiry.follower_problem(sights[place]);
    if (evidence.parsed && !evidence.parsed->tracks(stamps[place])) {
      dropped = "One of its queries has been read anew or forgotten since, as after a change of the schema.";
    } else if (seen.value != entry.stamps.at(stamps[place])) {
      if (dropped.empty()) dropped = "A change or a purge has dropped it, or Redis has evicted a part of it.";
    } else if (doubt.empty() && !evidence.parsed->speaks_for(stamps[place])) {
      doubt = "a hash slot has moved, and has yet to be purged.";
    }
  }
  out.cached = dropped.empty() && entry.value && call.time < entry.expires;
  if (!*out.cached) {
    out.facts.push_back({"Cached", dropped.empty() ? "No." : "No. " + dropped});
    out.conclude(Verdict::absent, "It is not cached, so the next call computes it.");
    return doubt;
  }
  out.ttl = std::chrono::ceil<Millis>(entry.expires - call.time);
  out.vouched = doubt.empty();
  out.facts.push_back({"Cached", fmt::format("Yes, as {}, for another {}. It was computed {} ago.",
                                             format_bytes(entry.value.value_or("").size()), format_duration(*out.ttl),
                                             format_duration(call.time - entry.began))});
  out.facts.push_back({"Vouched for", doubt.empty() ? "Yes. The follower has applied every commit." : "No: " + doubt});
  out.facts.push_back({"Database",
                       "Not compared, since Freshet cannot run the function. It sees only the function's "
                       "SQL, and not the clock, a file or a global."});
  if (doubt.empty()) {
    out.conclude(Verdict::right, "No row that its queries read has changed since it was computed.");
  } else {
    out.conclude(Verdict::unknown, "It may be stale, so a call at the level `latest` computes it again.");
  }
  return doubt;
}

}  // namespace

bool explain_function(Inquiry& inquiry, Explanation& explanation) {
  const config::Config& config = inquiry.config();
  const std::string& asked = explanation.key;
  redis::Notes notes(config.redis, config.name);
  std::optional<memo::FunctionNote> note = memo::FunctionNote::read(notes, asked);
  const bool is_function = note.has_value();
  std::string function(is_function ? asked : memo::function_of(asked));
  if (!note) note = memo::FunctionNote::read(notes, function);

  std::vector<std::string> keys;
  if (asked.starts_with(fmt::format("{}{}:memo:", model::kOwnPrefix, config.name))) keys.push_back(asked);
  for (const std::string& session : note ? note->sessions : std::set<std::string>())
    keys.push_back(memo::entry_key(config.name, session, asked));
  const std::optional<StoredCall> call = find_call(inquiry, keys);
  // A key of the application's own can begin as a function's names do.
  if (!call && (keys.empty() || (!is_function && inquiry.look(asked).seen.value))) return false;
  if (!note) function = call && !call->entry.name.empty() ? memo::function_of(call->entry.name) : "";
  explanation.function = function;
  if (!function.empty()) explanation.facts.push_back({"Function", function});

  journal::Topic topic{.shapes = call ? shapes_of(call->entry, inquiry.manifest().memo)
                                      : note.value_or(memo::FunctionNote()).shapes};
  add_queries(inquiry, topic.shapes, explanation);
  if (note && !note->obstacle.empty()) explanation.facts.push_back({"A call was not cached", note->obstacle});
  if (call) {
    for (const auto& [stamp, value] : call->entry.stamps) topic.keys.insert(stamp);
    inquiry.add_history(explanation, topic, judge_call(inquiry, *call, explanation));
  } else if (is_function) {
    explanation.conclude(Verdict::function, "It is a cached function. Any changes below dropped some of its values.");
    const Sight sight = inquiry.look_after_follower({&asked, 1}).front();
    inquiry.add_history(explanation, topic,
                        topic.shapes.empty() ? "none of its queries is tracked." : inquiry.follower_problem(sight));
  } else if (note && note->sessions.size() == memo::FunctionNote::kMostSessions) {
    explanation.conclude(Verdict::unknown,
                         "It was not found, but its function has more database sessions than are looked in.");
  } else {
    explanation.cached = false;
    explanation.conclude(Verdict::absent, "It is not cached, so the next call computes it.");
    explanation.history_failure = "Without the value, nobody knows which rows it rests on. Ask about its function.";
  }
  return true;
}

}  // namespace freshet::explain
