#include "postgres/analysis/analyzer.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "base/text.h"
#include "postgres/analysis/terms.h"
#include "postgres/client/syntax.h"

namespace freshet::postgres {
namespace {

// Each round goes one view or function deeper, at the least.
constexpr int kMostRounds = 40;

/// The latest answers of this process, for its other connections. A stamp says whether one holds for them.
class SharedAnswers {
 public:
  static SharedAnswers& instance() {
    static SharedAnswers answers;
    return answers;
  }

  Analyzer::Answer find(const Analyzer::Question& question) {
    const std::lock_guard lock(mutex_);
    const auto found = answers_.find(question);
    return found == answers_.end() ? Analyzer::Answer() : found->second;
  }

  void add(const Analyzer::Question& question, const Analyzer::Answer& answer) {
    const std::lock_guard lock(mutex_);
    answers_[question] = answer;
  }

 private:
  std::mutex mutex_;
  std::map<Analyzer::Question, Analyzer::Answer> answers_;
};

Analyzer::Question question_for(const rules::Rule& rule, const rules::RuleQuery& query) {
  return {query.sql->text(), rule.functions, query.setting != "load",
          rule.shape ? std::optional(rule.shape->path) : std::nullopt};
}

std::shared_ptr<const derive::Analysis> share(derive::Analysis analysis) {
  return std::make_shared<const derive::Analysis>(std::move(analysis));
}

}  // namespace

Analyzer::Analyzer(Connection& connection, const rules::Rules& rules)
    : connection_(connection), rules_(rules), dictionary_(connection), derived_(rules) {
  list_queries();
}

void Analyzer::list_queries() {
  std::map<Question, Query> known = std::exchange(queries_, {});
  for (const rules::Rule& rule : rules_) {
    for (const rules::RuleQuery& query : rule.queries()) {
      const Question question = question_for(rule, query);
      queries_.insert(known.extract(question));
      queries_[question].sql = *query.sql;
    }
  }
}

bool Analyzer::in_doubt() const {
  return std::ranges::any_of(queries_, [](const auto& entry) { return entry.second.answer.stamp.empty(); });
}

std::function<bool(Connection&)> Analyzer::change_detector() const {
  return queries_.empty() ? [](Connection&) { return false; } : dictionary_.change_detector();
}

void Analyzer::require_same_path_settings() {
  std::string settings = connection_.query_often(fmt::format("select {}", kPathSettings)).text(0, 0);
  if (path_settings_ && *path_settings_ != settings)
    throw ConnectionError("the search_path of the role or the database has changed, which takes a new session");
  path_settings_ = std::move(settings);
}

// The server passes over a schema that this role may not use, and would find another table than the application does.
void Analyzer::require_usable(const std::vector<std::string>& schemas) {
  if (schemas.empty()) return;
  const Result denied = connection_.query(
      "select nspname from pg_namespace where nspname = any ($1::name[]) and not has_schema_privilege(oid, 'USAGE')",
      {array_value(std::vector<std::optional<std::string_view>>(schemas.begin(), schemas.end()))});
  if (denied.rows() == 0) return;
  throw SqlError(fmt::format("its role lacks USAGE on the schema {}", quoted(denied.text(0, 0))), "42501");
}

bool Analyzer::refresh(const Catalog& catalog) {
  if (queries_.empty()) return derived_.update({}, {});
  require_same_path_settings();
  met_lock_ = std::ranges::any_of(queries_, [](const auto& entry) {
    return entry.second.answer.analysis && entry.second.answer.analysis->blocked;
  });
  for (int round = 0; !read_outdated(); ++round) {
    if (round == kMostRounds) throw Error("the schema keeps changing while the rules' SQL is read");
  }
  const std::vector<std::string>& path = dictionary_.objects().path;
  const auto resolve = [&](const std::string& table) {
    const auto root = catalog.roots.find(table);
    const std::map<Oid, RelationInfo>& known = dictionary_.objects().relations;
    return root == catalog.roots.end() || !known.contains(root->second) ? "" : rule_name_of(known.at(root->second));
  };
  const auto analyse = [this](const rules::Rule& rule, const rules::RuleQuery& query) {
    return queries_.at(question_for(rule, query)).answer.analysis;
  };
  return derived_.update(analyse,
                         {db::Dialect::postgres, resolve, search_path_of(path), path.empty() ? "" : path.front()});
}

/// Returns false if some query uses more than was looked up.
bool Analyzer::read_outdated() {
  ObjectKeys keys;
  for (auto& [question, query] : queries_) {
    if (query.answer.used.empty()) query.answer.used = SharedAnswers::instance().find(question).used;
    if (query.answer.used.empty()) query.answer.used = names_in(query.sql.render([](std::size_t) { return "$1"; }));
    keys.insert(query.answer.used.begin(), query.answer.used.end());
  }
  if (!dictionary_.load(keys) && !in_doubt()) return true;
  bool complete = true;
  for (auto& [question, query] : queries_) {
    if (dictionary_.stamp(query.answer.used) == query.answer.stamp) continue;
    if (Answer shared = SharedAnswers::instance().find(question); dictionary_.stamp(shared.used) == shared.stamp) {
      query.answer = std::move(shared);
    } else {
      complete = read(question, query) && complete;
    }
  }
  return complete;
}

bool Analyzer::read(const Question& question, Query& query) {
  const std::vector<std::string> path = question.path.value_or(std::vector<std::string>());
  const ReadTree trees = [&](const TreeRequest& request) { return read_tree(request, !met_lock_ && !question.path); };
  Answer& answer = query.answer;
  answer.stamp.clear();
  dictionary_.take_used();
  try {
    const Translator::Options options{question.functions, question.any_role, path};
    derive::Analysis analysis = Translator(connection_, dictionary_, trees, options).analyse(query.sql);
    require_usable(path);
    answer.analysis = share(std::move(analysis));
  } catch (const Undescribed&) {
    answer.used.merge(dictionary_.take_used());
    return false;
  } catch (const SqlError& error) {
    met_lock_ = met_lock_ || error.timed_out();
    if (error.timed_out() && answer.analysis && answer.analysis->blocked) return true;
    answer.analysis = share({.error = error.timed_out() ? "" : error.what(), .blocked = error.timed_out()});
    if (error.timed_out()) return true;
  }
  answer.used = dictionary_.take_used();
  answer.stamp = dictionary_.stamp(answer.used).value();
  // Shapes come and go without end.
  if (!question.path) SharedAnswers::instance().add(question, answer);
  return true;
}

Node Analyzer::read_tree(const TreeRequest& request, bool may_wait) {
  // Deletes wait meanwhile, so only one rule's query waits for a lock, and that only once.
  const std::string settings = fmt::format(
      "begin read only; {} {} set local row_security = on; set local debug_pretty_print = off;"
      "select set_config('log_min_messages', 'fatal', true) where has_parameter_privilege('log_min_messages', 'set');"
      "set local client_min_messages = log; set local debug_print_rewritten = on",
      may_wait ? "" : "set local lock_timeout = 1;",
      request.search_path ? fmt::format("select set_config('search_path', {}, true);", literal(*request.search_path))
                          : "");
  std::string tree;
  try {
    connection_.execute(settings);
    tree = connection_.parse_and_hear(request.sql, request.parameter_types, "rewritten parse tree:");
  } catch (const SqlError&) {
    connection_.execute("rollback");
    throw;
  }
  connection_.execute("rollback");
  return parse_node_tree(tree);
}

}  // namespace freshet::postgres
