#include "mysql/schema/query_analyses.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "mysql/analysis/reader.h"
#include "mysql/client/prepared.h"

namespace freshet::mysql {
namespace {

using analysis::ObjectName;

/// Each takes a second, for which no key is dropped.
constexpr std::size_t kMostWaitsInARound = 2;

/// As for FOR UPDATE, which an application's own query may have.
constexpr unsigned kNotInReadOnlyTransaction = 1792;

class ConsultedObjects final : public analysis::Objects {
 public:
  explicit ConsultedObjects(ObjectReader& reader) : reader_(reader) {}

  const analysis::Object& find(const ObjectName& name) override { return *(all[name] = reader_.get(name)); }

  ObjectMap all;

 private:
  ObjectReader& reader_;
};

/// The server was short of memory or of prepared statements, or someone ended the statement.
bool is_passing(const SqlError& error) {
  const std::set<unsigned> codes{1037, 1038, 1041, 1226, 1317, 1461};
  return error.timed_out() || codes.contains(error.code());
}

/// Merging subqueries can multiply their sizes, and MariaDB neither stops for a KILL meanwhile nor gives its locks
/// back.
bool is_quick_to_prepare(std::string_view sql) {
  constexpr double kMostItems = 1e7;
  const std::string text = lower_case(sql);
  double selects = 0;
  for (std::size_t at = 0; (at = text.find("select", at)) != std::string::npos; ++at) ++selects;
  return selects < 2 || std::pow(static_cast<double>(text.size()) / 2 / selects, selects) <= kMostItems;
}

}  // namespace

Connection& QueryAnalyses::Round::session() {
  if (!session_) {
    session_.emplace(analyses_.connect_);
    // While it prepares a statement, a server may call a stored function whose arguments are constant.
    const Result mode =
        session_->query("set session transaction read only; set lock_wait_timeout = 1;" +
                        session_->limit_queries(std::chrono::seconds(5)) + "; select @@sql_mode limit 1");
    sql_mode_ = mode.text(0, 0);
    syntax_ = analysis::Syntax{session_->flavour(), session_->version()}.under(sql_mode_);
  }
  return *session_;
}

std::shared_ptr<const derive::Analysis> QueryAnalyses::Round::analyse(const rules::Rule& rule,
                                                                      const db::SqlTemplate& sql) {
  const bool is_shape = rule.shape.has_value();
  const std::tuple key{sql.text(), rule.functions, is_shape};
  const auto known = analyses_.entries_.find(key);
  if (known != analyses_.entries_.end()) asked_.insert(&known->second);
  const auto stands = [this](const auto& object) { return reader_.get(object.first) == object.second; };
  const bool is_current = known != analyses_.entries_.end() && std::ranges::all_of(known->second.consulted, stands);
  if (is_current && (!known->second.in_doubt() || done_.contains(&known->second))) return known->second.analysis;

  ConsultedObjects objects(reader_);
  objects.find({ObjectName::Kind::sql_mode});
  session();
  derive::Analysis analysis = analysis::read_statement(sql, {syntax_, naming_, rule.functions, objects});
  analysis.sql_mode = sql_mode_;
  is_shape ? validate_shape(sql, objects.all, analysis) : validate(sql, analysis);
  Entry& entry = analyses_.entries_[key];
  done_.insert(&entry);
  asked_.insert(&entry);
  if (!is_current || entry.analysis->error != analysis.error || entry.analysis->blocked != analysis.blocked)
    entry = {std::make_shared<const derive::Analysis>(std::move(analysis)), std::move(objects.all), is_shape};
  return entry.analysis;
}

void QueryAnalyses::Round::forget_others() {
  std::erase_if(analyses_.entries_, [this](const auto& entry) { return !asked_.contains(&entry.second); });
}

// One that is not understood may read a table that Freshet does not see, as a temporary one.
void QueryAnalyses::Round::validate_shape(const db::SqlTemplate& sql, const ObjectMap& consulted,
                                          derive::Analysis& analysis) {
  if (analysis.unread.empty() || !analysis.unbounded.empty()) return;
  const bool calls = std::ranges::any_of(consulted, [](const auto& object) { return object.second->is_routine; });
  if (!calls && is_quick_to_prepare(sql.text())) return validate(sql, analysis);
  analysis.unbounded = fmt::format("it {}, and {}. Write it more plainly.",
                                   calls ? "calls a stored function" : "has many subqueries", analysis.unread);
}

void QueryAnalyses::Round::validate(const db::SqlTemplate& sql, derive::Analysis& analysis) {
  analysis.blocked = waits_ == kMostWaitsInARound;
  try {
    if (!analysis.blocked) session().query(Prepared(sql).prepare());
  } catch (const SqlError& error) {
    if (error.timed_out()) ++waits_;
    if (is_passing(error)) {
      analysis.blocked = true;
    } else if (error.code() != kNotInReadOnlyTransaction) {
      const std::string_view message = error.what();
      analysis = {.error = std::string(message.substr(0, message.find_last_not_of('.') + 1))};
    }
  }
}

bool QueryAnalyses::in_doubt() const {
  return std::ranges::any_of(entries_, [](const auto& entry) { return entry.second.in_doubt(); });
}

std::set<TableName> QueryAnalyses::views_around(const std::set<TableName>& names) const {
  std::set<TableName> views;
  const auto is_named = [&names](const auto& object) { return names.contains(object.first.name); };
  for (const auto& [key, entry] : entries_) {
    if (std::ranges::none_of(entry.consulted, is_named)) continue;
    for (const auto& [name, object] : entry.consulted) {
      if (object->definition.state == TableDefinition::State::view) views.insert(name.name);
    }
  }
  return views;
}

}  // namespace freshet::mysql
