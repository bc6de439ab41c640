#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "derive/query.h"

namespace freshet::derive {

/// A column of some source, or a parameter.
struct Term {
  SourceId source = 0;
  std::size_t column = 0;
  Wrapper wrapper;
  std::string parameter;  ///< Empty for a column.

  auto operator<=>(const Term&) const = default;
};

struct Equality {
  Term left;
  Term right;
  const Type* type = nullptr;  ///< Has a domain.
};

/// Something that is true of some rows, one of each source at most.
struct Claim {
  enum class Kind : std::uint8_t {
    holds,       ///< `expr` is true.
    has_row,     ///< `source` gives a row.
    from_arm,    ///< That row comes from its arm `arm`.
    equal,       ///< `wrapper` around `expr` equals `term`, or else `other`, as `type`.
    if_present,  ///< If some column of `source` is not NULL, all of `then` are true.
  };

  Kind kind = Kind::holds;
  const Expr* expr = nullptr;
  const Source* source = nullptr;
  std::size_t arm = 0;
  Wrapper wrapper;
  std::optional<Term> term;
  const Expr* other = nullptr;
  const Type* type = nullptr;
  std::vector<Claim> then;

  static Claim holds(const ExprPtr& expr) { return {.expr = expr.get()}; }
  static Claim has_row(const Source& source) { return {.kind = Kind::has_row, .source = &source}; }
  static Claim if_present(const Source& source, std::vector<Claim> then) {
    return {.kind = Kind::if_present, .source = &source, .then = std::move(then)};
  }
};

/// What FROM and WHERE say of each row that they give.
std::vector<Claim> claims_of(const Select& select);

/// A subquery that has the changed row somewhere inside it.
struct Enclosure {
  const Source* source = nullptr;
  std::size_t arm = 0;
  /// What is claimed of its columns is claimed of a row that the change adds or removes. That is not so of a scalar
  /// subquery, or under NOT IN, where a NULL counts.
  bool linked = false;
};

/// The steps that are left for one rule. When they run out, no more is concluded, and that only widens the result.
class Budget {
 public:
  bool spend(std::size_t steps = 1) {
    left_ -= std::min(left_, steps);
    return left_ > 0;
  }

 private:
  std::size_t left_ = 500'000;
};

/// The equalities that follow from some claims.
class Facts {
 public:
  /// Claims of which one list at least is all true.
  using Choice = std::vector<std::vector<Claim>>;

  /// `budget` and the query must outlive this.
  Facts(const std::vector<Enclosure>& enclosures, Budget& budget);

  void add(const std::vector<Claim>& claims);

  const std::vector<Equality>& equalities() const { return equalities_; }

  /// Those of which nothing has been concluded.
  const std::vector<Choice>& choices() const { return choices_; }

  /// These facts, in the case that one branch of a choice is true.
  Facts supposing(std::size_t choice, std::size_t branch) const;

  /// Whether an equality has stopped at a step in which other rows bear on the one that it holds for.
  bool was_stopped() const { return stopped_; }

 private:
  struct Arm {
    const Source* source = nullptr;
    const Select* select = nullptr;
    bool encloses = false;
    bool linked = true;
  };
  using Mention = std::pair<Term, const Type*>;

  void take(const Claim& claim);
  void take_condition(const Expr& expr);
  void take_row(const Source& source);
  void take_arm(const Source& source, std::size_t arm);
  void take_equality(const Claim& claim);
  void await(const Source& source, std::size_t conditional);
  void mention(const Term& term, const Type* type);
  void link(const Arm& arm, const Mention& mention);

  Budget* budget_;
  std::vector<Claim> pending_;
  std::vector<Equality> equalities_;
  std::vector<Choice> choices_;
  std::map<SourceId, Arm> arms_;
  std::map<SourceId, std::vector<Mention>> mentions_;  ///< Columns that are known not to be NULL.
  std::set<std::pair<Term, std::string>> mentioned_;
  std::vector<std::vector<Claim>> conditionals_;  ///< Emptied once they are true.
  std::multimap<SourceId, std::size_t> awaited_;
  bool stopped_ = false;
};

}  // namespace freshet::derive
