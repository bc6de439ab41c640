#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "derive/derive.h"

namespace freshet::derive {

/// Keeps the derivations of some rules up to date with the analyses of their queries.
class DerivedRules {
 public:
  /// Must give the same object for as long as its answer stands. An Analysis::blocked one that has no `selects` leaves
  /// the rule as it was, but blocked.
  using Analyse = std::function<std::shared_ptr<const Analysis>(const rules::Rule&, const rules::RuleQuery&)>;

  /// `rules` must outlive this.
  explicit DerivedRules(const rules::Rules& rules) : rules_(rules) {}

  /// Derives each rule again whose analyses, or the tables behind whose `on`, are others now. Returns whether any
  /// derivation has changed. If `analyse` throws, all is as it was.
  bool update(const Analyse& analyse, const Context& context);

  const db::Derivations& derivations() const { return derivations_; }

  /// The tables of all that is followed, for rules with SQL and without.
  std::set<std::string> tables() const;

 private:
  struct Inputs {
    std::vector<std::shared_ptr<const Analysis>> analyses;
    std::vector<std::string> tables;
    std::string search_path;
    std::string definition;  ///< Another shape may take the place of one.

    bool operator==(const Inputs&) const = default;
  };

  const rules::Rules& rules_;
  std::map<std::size_t, Inputs> inputs_;
  db::Derivations derivations_;
};

}  // namespace freshet::derive
