#include "journal/recall.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "journal/key_text.h"
#include "model/guard.h"
#include "model/shape.h"
#include "mysql/replication/binlog/place.h"
#include "postgres/client/syntax.h"

namespace freshet::journal {
namespace {

using Trace = rules::InvalidationTrace;

/// As the database's own tools write it.
std::string position_text(db::Dialect dialect, model::Offset offset) {
  if (dialect != db::Dialect::mysql) return postgres::format_lsn(offset);
  return fmt::format("{:06}:{}", offset >> mysql::binlog::kPositionBits, mysql::binlog::position_in_file(offset));
}

std::string kind_text(model::Change::Kind kind) {
  using enum model::Change::Kind;
  if (kind == insert) return "insert";
  if (kind == update) return "update";
  if (kind == remove) return "delete";
  return kind == truncate ? "truncate" : "change";
}

/// Says what in a journal bears on a Topic; without one, everything does.
class Relevance {
 public:
  Relevance(const Topic* topic, const TrackedShapes& shapes) : topic_(topic) {
    if (topic == nullptr) return;
    for (const std::string& key : topic->keys) shortened_.insert(Trace::shortened(key));
    for (const auto& [incarnation, shape] : shapes) {
      if (topic->shapes.contains(shape.id)) incarnations_.insert(incarnation);
    }
  }

  bool of_pattern(const model::KeyPattern& pattern) {
    if (topic_ == nullptr) return true;
    if (topic_->rules.empty() || topic_->keys.empty()) return pattern == model::all_stamps();
    if (!key().starts_with(pattern.prefix)) return false;
    const auto [known, is_new] = answers_.try_emplace(pattern);
    if (is_new) known->second = model::PatternSet(std::set{pattern}).matches(key());
    return known->second;
  }

  bool of_step(const Trace& trace, const Trace::Step& step) {
    if (topic_ == nullptr) return true;
    if (step.is_pattern()) return !shortened_.empty() && trace.fits(step, key()) && of_pattern(trace.whole(step));
    const std::string_view name = trace.piece(step, 0);
    if (!shortened_.empty()) return shortened_.contains(name);
    return model::is_stamp(name) && incarnations_.contains(model::incarnation_of(name));
  }

  bool of_unnamed(const AppliedBatch& batch, std::uint32_t rule) const {
    if (topic_ == nullptr) return true;
    return rule < batch.rules->size() ? topic_->rules.contains((*batch.rules)[rule].name)
                                      : incarnations_.contains(batch.incarnations.at(rule));
  }

 private:
  const std::string& key() const { return *topic_->keys.begin(); }

  const Topic* topic_;
  std::set<std::string, std::less<>> shortened_;
  std::set<std::string, std::less<>> incarnations_;
  std::map<model::KeyPattern, bool> answers_;
};

class Recollection {
 public:
  Recollection(const Journal& journal, const Topic* topic)
      : dialect_(journal.dialect()),
        is_of_one_key_(topic != nullptr),
        // A replay can repeat a change.
        memory_(journal.memory(topic == nullptr ? 4 * kMostListed : SIZE_MAX)),
        relevance_(topic, *memory_.shapes),
        history_{.since_ms = in_millis(memory_.since), .is_cut = memory_.is_cut} {
    for (const std::shared_ptr<const AppliedBatch>& batch : memory_.batches) add_changes(*batch);
    history_.purges = journal.purges().find([this](const auto& pattern) { return relevance_.of_pattern(pattern); });
    history_.more_purges = history_.purges.size() > kMostListed;
    if (history_.more_purges) history_.purges.resize(kMostListed);
    if (topic != nullptr) mind_new_shapes(*topic);
  }

  History take() { return std::move(history_); }

 private:
  void mind_new_shapes(const Topic& topic) {
    for (const auto& [incarnation, shape] : *memory_.shapes) {
      if (!topic.shapes.contains(shape.id) || in_millis(shape.since) <= history_.since_ms) continue;
      history_.since_ms = in_millis(shape.since);
      history_.is_cut = false;
    }
  }

  std::string query_of(std::string_view incarnation) const {
    constexpr std::size_t kLongestQuery = 200;
    const auto shape = memory_.shapes->find(incarnation);
    if (shape == memory_.shapes->end()) return "a query that is no longer tracked";
    std::string sql = shape->second.sql.substr(0, kLongestQuery);
    std::ranges::replace_if(sql, [](char letter) { return letter == '\n' || letter == '\t'; }, ' ');
    return printable(sql) + (shape->second.sql.size() > kLongestQuery ? "..." : "");
  }

  ChangeReport describe(const AppliedBatch& batch, const Trace::Provenance& from) const {
    const Trace::TracedChange& change = batch.trace.source(from);
    ChangeReport report{
        .time_ms = change.time == Micros(0) ? in_millis(batch.time) : std::chrono::floor<Millis>(change.time).count(),
        .applied_ms = in_millis(batch.time),
        .via = from.via,
        .cascade = from.cascade,
        .table = printable(batch.trace.table(from)),
        .kind = kind_text(change.kind),
        .position = position_text(dialect_, change.commit)};
    if (from.rule >= batch.rules->size()) return report;
    const rules::Rule& rule = (*batch.rules)[from.rule];
    report.rule = printable(rule.name);
    report.key = printable(rule.key.text());
    const bool is_of_one_row = change.kind <= model::Change::Kind::remove;
    if (const WallTime due = batch.time + rule.max_staleness; is_of_one_row && due > wall_time())
      report.due_ms = in_millis(due);
    return report;
  }

  void add_changes(const AppliedBatch& batch) {
    const Trace& trace = batch.trace;
    for (const auto& [from, keys] : trace.unnamed()) {
      if (history_.more_changes || !relevance_.of_unnamed(batch, from.rule)) continue;
      ChangeReport report = describe(batch, from);
      if (report.rule.empty()) report.key = query_of(batch.incarnations.at(from.rule));
      report.unnamed = keys;
      add(std::move(report));
    }
    for (std::size_t left = trace.steps().size(); left > 0 && !history_.more_changes; --left) {
      const Trace::Step& step = trace.steps()[left - 1];
      if (!relevance_.of_step(trace, step)) continue;
      ChangeReport report = describe(batch, step.from);
      std::vector<std::string> pieces(step.pieces);
      for (std::size_t index = 0; index < pieces.size(); ++index) pieces[index] = printable(trace.piece(step, index));
      report.key = report.rule.empty() ? query_of(model::incarnation_of(pieces.front())) : join(pieces, "*");
      report.is_pattern = step.is_pattern();
      add(std::move(report));
    }
  }

  /// One commit can drop a key for many rows, and the stamps of hundreds of shapes for one.
  void add(ChangeReport report) {
    const auto is_alike = [&](const ChangeReport& other) {
      return std::tie(report.position, report.table, report.kind, report.rule) ==
                 std::tie(other.position, other.table, other.kind, other.rule) &&
             (report.rule.empty() || report.key == other.key || (is_of_one_key_ && report.unnamed + other.unnamed > 0));
    };
    const auto alike = std::ranges::find_if(history_.changes, is_alike);
    if (alike != history_.changes.end()) {
      // What is known to have dropped the key is better than what may have.
      if (alike->unnamed > 0 && report.unnamed > 0) alike->unnamed += report.unnamed;
      if (alike->unnamed > 0 && report.unnamed == 0) *alike = std::move(report);
    } else if (history_.changes.size() < kMostListed) {
      history_.changes.push_back(std::move(report));
    } else {
      history_.more_changes = true;
    }
  }

  db::Dialect dialect_;
  bool is_of_one_key_;
  Memory memory_;
  Relevance relevance_;
  History history_;
};

RuleDrops notable(RuleDrops drops) {
  constexpr std::size_t kMostTables = 6;
  if (drops.tables.empty()) return drops;
  const auto is_exact = [](const TableDrops& table) { return table.why_wide.empty(); };
  drops.tables.erase(std::remove_if(drops.tables.begin() + 1, drops.tables.end(), is_exact), drops.tables.end());
  if (drops.tables.size() > kMostTables) drops.tables.resize(kMostTables);
  return drops;
}

}  // namespace

History recall(const Journal& journal, const Topic& topic) {
  return Recollection(journal, &topic).take();
}

Activity summarize(const Journal& journal, const FunctionShapes& functions) {
  Activity activity{.latest = Recollection(journal, nullptr).take()};
  const auto [first, latest] = journal.terms();
  activity.counted_since_ms = in_millis(first);
  activity.latest.since_ms = in_millis(latest);
  activity.latest.is_cut = false;
  const std::shared_ptr<const rules::Rules> rules = journal.rules();
  for (const rules::Rule& rule : *rules)
    activity.rules[printable(rule.name)] = notable(journal.drops_of({&rule.name, 1}));
  for (const auto& [name, shapes] : functions) activity.functions[name] = notable(journal.drops_of(shapes)).tables;
  return activity;
}

}  // namespace freshet::journal
