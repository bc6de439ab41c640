#include "postgres/query/write_session.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "db/load_limit.h"
#include "postgres/client/connection.h"
#include "postgres/client/syntax.h"
#include "postgres/query/row_security.h"
#include "postgres/schema/types.h"

namespace freshet::postgres {
namespace {

/// Whether the row is to blame, and not the server, the schema or a grant, which someone can mend while it waits.
bool is_refusal(const SqlError& error) {
  static constexpr std::array<std::string_view, 13> kPassing{"08", "0A", "25", "26", "3D", "3F", "40",
                                                             "42", "53", "55", "57", "58", "XX"};
  if (error.during() != SqlError::During::other) return !error.timed_out();
  // Several types and functions call bad input a syntax error, or an internal one.
  if (error.state() == "42601" || error.state() == "XX000") return true;
  return std::ranges::find(kPassing, error.state().substr(0, 2)) == kPassing.end();
}

// Half of the default deadlock_timeout: in a deadlock with the application, the flusher is the one to fail.
constexpr const char* kYield = "set lock_timeout = '500ms'";

class WriteSession final : public db::WriteSession {
 public:
  explicit WriteSession(const db::WriteSessionOptions& options)
      : connection_({.url = options.url, .deadline = options.deadline}) {
    // A flusher that is paused in a transaction holds up all others, and the rows that it has written.
    connection_.execute(fmt::format(
        "{}; reset synchronous_commit; set idle_in_transaction_session_timeout = '{}s'; {};"
        "select set_config('synchronous_commit', 'on', false) where current_setting('synchronous_commit') = 'off'",
        kRowSecurityIfAsked, options.yields ? db::kLeaderSilence.count() : 10,
        options.yields ? kYield : "reset lock_timeout"));
  }

  std::vector<db::Written> begin(std::span<const db::Write> writes, Instant deadline) override {
    connection_.set_deadline(db::LoadLimit::answer_deadline(deadline));
    connection_.require_primary();
    if (std::exchange(is_hurried_, hurries_) != hurries_)
      connection_.execute(hurries_ ? "set lock_timeout = '5ms'" : kYield);
    limit_.fit(deadline,
               [this](Millis limit) { connection_.execute(fmt::format("set statement_timeout = {}", limit.count())); });
    // A failure has the statements prepared anew. A second try then tells a bad row from one that was out of date.
    const bool may_be_stale = !fresh_;
    try {
      return attempt([&] { return send(writes, true); });
    } catch (const ConnectionError&) {
      throw;
    } catch (const Error&) {
      if (!may_be_stale || now() >= deadline) throw;
    }
    return attempt([&] { return send(writes, true); });
  }

  std::vector<db::Written> run(std::span<const db::Write> writes) override {
    return attempt([&] { return send(writes, false); });
  }

  void commit() override {
    attempt([this] { return connection_.execute("commit"); });
    fresh_ = false;
  }

  void rollback() override {
    if (connection_.in_transaction()) connection_.execute("rollback");
  }

  Failure failure() const override { return failure_; }
  void hurry(bool hurried) override { hurries_ = hurried; }

  void check(const db::SqlTemplate& sql, Instant deadline) override {
    connection_.set_deadline(deadline);
    std::vector<std::size_t> uses;
    try {
      connection_.forget_prepared();
      connection_.prepare(text_of(sql, uses));
    } catch (const SqlError& error) {
      failure_ = {.by_lock = error.timed_out()};
      throw_if_row_security(error);
      throw;
    }
  }

 private:
  /// Each use of a parameter has its own number, since PostgreSQL gives each number one type.
  static std::string text_of(const db::SqlTemplate& sql, std::vector<std::size_t>& uses) {
    return sql.render([&uses](std::size_t index) {
      uses.push_back(index);
      return fmt::format("${}", uses.size());
    });
  }

  struct Form {
    const PreparedStatement* statement = nullptr;
    std::vector<std::size_t> uses;
  };

  BoundStatement bind(const db::Write& write, Form& form) {
    if (form.statement == nullptr) form.statement = &connection_.prepare(text_of(*write.sql, form.uses));
    BoundStatement bound{form.statement};
    bound.parameters.reserve(form.uses.size());
    for (std::size_t use = 0; use < form.uses.size(); ++use) {
      const auto& [text, raw, as_json] = write.arguments.at(form.uses[use]);
      const db::LoadedColumn::Kind kind = kind_of_type(form.statement->parameter_types.at(use));
      if (text && raw && kind == db::LoadedColumn::Kind::hex_bytes) {
        bound.parameters.emplace_back("\\x" + hex(*text));
      } else if (text && !as_json.empty() && kind == db::LoadedColumn::Kind::json) {
        bound.parameters.emplace_back(as_json);
      } else if (text && has_nul(*text)) {
        throw SqlError(nul_problem(write.sql->parameters()[form.uses[use]]), "22021");
      } else {
        bound.parameters.push_back(text);
      }
    }
    return bound;
  }

  std::vector<db::Written> send(std::span<const db::Write> writes, bool first) {
    std::map<const db::SqlTemplate*, Form> forms;
    std::vector<BoundStatement> statements;
    statements.reserve(1 + writes.size());
    if (first) statements.push_back({&connection_.prepare("begin")});
    for (std::size_t place = 0; place < writes.size(); ++place) {
      failure_.place = place;
      statements.push_back(bind(writes[place], forms[writes[place].sql]));
    }
    std::vector<Result> results;
    try {
      results = connection_.query_each(statements);
    } catch (const SqlError&) {
      const std::size_t place = connection_.statements_done() - (first ? 1 : 0);
      failure_.place = place < writes.size() ? std::optional(place) : std::nullopt;
      throw;
    }
    std::vector<db::Written> written;
    written.reserve(writes.size());
    for (const Result& result : std::span(results).last(writes.size()))
      written.push_back({result.count() != 0, result.all()});
    return written;
  }

  template <class Work>
  auto attempt(const Work& work) -> decltype(work()) {
    try {
      failure_ = {};
      return work();
    } catch (const SqlError& error) {
      failure_.by_lock = error.timed_out();
      rollback();
      connection_.forget_prepared();
      fresh_ = true;
      if (is_refusal(error)) throw model::Refused(error.what());
      throw_if_row_security(error);
      throw;
    }
  }

  Connection connection_;
  db::LoadLimit limit_;
  Failure failure_;
  bool hurries_ = false;
  bool is_hurried_ = false;  ///< The session has been told so.
  bool fresh_ = true;        ///< No statement was prepared for an earlier transaction that committed.
};

}  // namespace

std::unique_ptr<db::WriteSession> open_write_session(const db::WriteSessionOptions& options) {
  return std::make_unique<WriteSession>(options);
}

}  // namespace freshet::postgres
