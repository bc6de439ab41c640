#include "derive/references.h"

namespace freshet::derive {
namespace {

/// Goes down to each table, and gathers on the way what must be true for a change below to show at the top. It claims
/// nothing of the part that it goes into, since a change can come from a row other than the one that is shown.
class ReferenceWalk {
 public:
  ReferenceWalk(const Reads& reads, Budget& budget, const EachReference& each)
      : reads_(reads), budget_(budget), each_(each) {}

  /// `used` has the outputs that are read; null for all.
  void walk(const Select& select, const std::set<std::size_t>* used) {
    for (const SourcePtr& source : select.from) {
      std::vector<Claim> claims{Claim::holds(select.where)};
      if (budget_.spend(select.from.size())) {
        for (const SourcePtr& sibling : select.from) {
          if (sibling != source) claims.push_back(Claim::has_row(*sibling));
        }
      }
      given(std::move(claims), [&] { walk(*source); });
    }
    given(claims_of(select), [&] { walk(select.where, true); });
    given(claims_for_outputs(select), [&] {
      for (std::size_t index = 0; index < select.outputs.size(); ++index) {
        if (used == nullptr || used->contains(index)) walk(select.outputs[index], false);
      }
      for (const std::vector<ExprPtr>& keys : select.partitions) {
        for (const ExprPtr& key : keys) walk(key, false);
      }
      for (const ExprPtr& other : select.others) walk(other, false);
    });
  }

 private:
  template <class Walk>
  void given(std::vector<Claim> claims, const Walk& walk) {
    claims_.push_back(std::move(claims));
    walk();
    claims_.pop_back();
  }

  std::vector<Claim> claims_for_outputs(const Select& select) {
    if (!select.may_make_rows) return claims_of(select);
    std::vector<Claim> claims;
    for (const SourcePtr& source : select.from) {
      if (budget_.spend(select.from.size())) claims.push_back(Claim::if_present(*source, claims_of(select)));
    }
    return claims;
  }

  void walk(const Source& source) {
    if (source.kind == Source::Kind::join) return walk_join(source);
    for (const ExprPtr& input : source.inputs) walk(input, false);
    if (source.kind == Source::Kind::subquery) return enter(source, true);
    if (source.kind != Source::Kind::table) return;
    Facts facts(enclosures_, budget_);
    for (const std::vector<Claim>& claims : claims_) {
      if (budget_.spend(claims.size())) facts.add(claims);
    }
    each_(source.id, facts);
  }

  // A row on the side that is padded with NULLs also decides whether the padded row is there. What is claimed above
  // holds for that row too, since no equality is true of its NULLs.
  void walk_join(const Source& join) {
    const Claim on = Claim::holds(join.on);
    const auto side = [&](const Source& own, const Source& other, bool preserved) {
      const std::vector<Claim> matched{Claim::has_row(other), on};
      given(preserved ? std::vector{Claim::if_present(other, matched)} : matched, [&] { walk(own); });
    };
    side(*join.left, *join.right, join.join != Source::Join::inner);
    side(*join.right, *join.left, join.join == Source::Join::full);
    given({Claim::has_row(*join.left), Claim::has_row(*join.right), on}, [&] { walk(join.on, true); });
  }

  void enter(const Source& source, bool linked) {
    for (std::size_t arm = 0; arm < source.arms.size(); ++arm) {
      enclosures_.push_back({&source, arm, linked});
      walk(*source.arms[arm], &reads_.columns(source.id));
      enclosures_.pop_back();
    }
  }

  /// With `filters`, it only matters whether `expr` is true, and not whether it is false or NULL.
  void walk(const ExprPtr& expr, bool filters) {
    if (!expr || !visited_.insert(expr.get()).second) return;
    if (expr->subquery) {
      const bool linked = filters && expr->kind == Expr::Kind::some;
      std::vector<Claim> claims;
      if (linked && !expr->operands.empty()) claims.push_back(Claim::holds(expr->operands.front()));
      given(std::move(claims), [&] { enter(*expr->subquery, linked); });
    }
    const bool connects = expr->kind == Expr::Kind::all || expr->kind == Expr::Kind::any;
    for (const ExprPtr& operand : expr->operands) {
      // Under OR, the other conditions of an AND have not been claimed yet.
      const bool claims = filters && expr->kind == Expr::Kind::any;
      given(claims ? std::vector{Claim::holds(operand)} : std::vector<Claim>(),
            [&] { walk(operand, filters && connects); });
    }
  }

  const Reads& reads_;
  Budget& budget_;
  const EachReference& each_;
  std::vector<std::vector<Claim>> claims_;
  std::vector<Enclosure> enclosures_;
  std::set<const Expr*> visited_;
};

}  // namespace

void for_each_reference(const Analysis& analysis, const Reads& reads, Budget& budget, const EachReference& each) {
  ReferenceWalk walk(reads, budget, each);
  for (const SelectPtr& select : analysis.selects) walk.walk(*select, nullptr);
}

}  // namespace freshet::derive
