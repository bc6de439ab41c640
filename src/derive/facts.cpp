#include "derive/facts.h"

#include <algorithm>

namespace freshet::derive {
namespace {

/// Moves the functions around `expr` into `wrapper`.
const Expr& unwrap(const Expr& expr, Wrapper& wrapper) {
  const Expr* inner = &expr;
  for (; inner->kind == Expr::Kind::wrapped; inner = inner->operands.front().get())
    wrapper = wrapper.around(inner->wrapper);
  return *inner;
}

std::optional<Term> term_of(const Expr& expr, Wrapper wrapper = {}) {
  const Expr& inner = unwrap(expr, wrapper);
  if (inner.kind == Expr::Kind::column && inner.column != kWholeRow) return Term{inner.source, inner.column, wrapper};
  if (inner.kind == Expr::Kind::scalar) return Term{inner.subquery->id, 0, wrapper};
  // A key cannot be worked out from a function of it.
  if (inner.kind == Expr::Kind::parameter && wrapper.empty()) return Term{.parameter = inner.name};
  return std::nullopt;
}

bool is_among(const ExprPtr& output, const std::vector<ExprPtr>& keys) {
  const std::optional<Term> term = term_of(*output);
  return std::ranges::any_of(keys,
                             [&](const ExprPtr& key) { return key == output || (term && term == term_of(*key)); });
}

}  // namespace

std::vector<Claim> claims_of(const Select& select) {
  std::vector<Claim> claims{Claim::holds(select.where)};
  claims.reserve(select.from.size() + 1);
  for (const SourcePtr& source : select.from) claims.push_back(Claim::has_row(*source));
  return claims;
}

Facts::Facts(const std::vector<Enclosure>& enclosures, Budget& budget) : budget_(&budget) {
  for (const auto& [source, arm, linked] : enclosures)
    arms_[source->id] = {source, source->arms[arm].get(), true, linked && source->combined != Source::Arms::recursive};
}

void Facts::add(const std::vector<Claim>& claims) {
  pending_ = claims;
  while (!pending_.empty() && budget_->spend()) {
    const Claim claim = std::move(pending_.back());
    pending_.pop_back();
    take(claim);
  }
}

Facts Facts::supposing(std::size_t choice, std::size_t branch) const {
  budget_->spend(equalities_.size() + choices_.size() + mentioned_.size() + conditionals_.size() + arms_.size());
  Facts facts = *this;
  facts.choices_.erase(facts.choices_.begin() + static_cast<std::ptrdiff_t>(choice));
  facts.add(choices_[choice][branch]);
  return facts;
}

void Facts::take(const Claim& claim) {
  switch (claim.kind) {
    case Claim::Kind::holds:
      if (claim.expr != nullptr) take_condition(*claim.expr);
      break;
    case Claim::Kind::has_row:
      take_row(*claim.source);
      break;
    case Claim::Kind::from_arm:
      take_arm(*claim.source, claim.arm);
      break;
    case Claim::Kind::equal:
      take_equality(claim);
      break;
    case Claim::Kind::if_present:
      conditionals_.push_back(claim.then);
      await(*claim.source, conditionals_.size() - 1);
      break;
  }
}

void Facts::take_condition(const Expr& expr) {
  budget_->spend(expr.operands.size());
  if (expr.kind == Expr::Kind::equal) {
    pending_.push_back({.kind = Claim::Kind::equal,
                        .expr = expr.operands[0].get(),
                        .other = expr.operands[1].get(),
                        .type = &expr.type});
  } else if (expr.kind == Expr::Kind::any && expr.operands.size() > 1) {
    Choice& choice = choices_.emplace_back();
    choice.reserve(expr.operands.size());
    for (const ExprPtr& operand : expr.operands) choice.push_back({Claim::holds(operand)});
  } else if (expr.kind == Expr::Kind::all || expr.kind == Expr::Kind::any) {
    for (const ExprPtr& operand : expr.operands) pending_.push_back(Claim::holds(operand));
  } else if (expr.kind == Expr::Kind::some && !arms_.contains(expr.subquery->id)) {
    // In a subquery that has the changed row, the row that makes this true can be another.
    pending_.push_back(Claim::has_row(*expr.subquery));
    for (const ExprPtr& operand : expr.operands) pending_.push_back(Claim::holds(operand));
  }
}

void Facts::take_row(const Source& source) {
  if (source.kind == Source::Kind::join) {
    const Claim left = Claim::has_row(*source.left);
    const Claim right = Claim::has_row(*source.right);
    const Claim on = Claim::holds(source.on);
    if (source.join == Source::Join::inner) {
      pending_.insert(pending_.end(), {left, right, on});
    } else if (source.join == Source::Join::left) {
      pending_.insert(pending_.end(), {left, Claim::if_present(*source.right, {right, on})});
    } else {
      pending_.push_back(Claim::if_present(*source.left, {left, Claim::if_present(*source.right, {on})}));
      pending_.push_back(Claim::if_present(*source.right, {right}));
    }
    return;
  }
  if (source.kind != Source::Kind::subquery || arms_.contains(source.id)) return;
  // A row of a recursive query comes from many rows of its tables.
  if (source.combined == Source::Arms::recursive) return;
  if (source.arms.size() == 1 || source.combined == Source::Arms::first) return take_arm(source, 0);
  budget_->spend(source.arms.size());
  Choice& choice = choices_.emplace_back();
  choice.reserve(source.arms.size());
  for (std::size_t arm = 0; arm < source.arms.size(); ++arm)
    choice.push_back({{.kind = Claim::Kind::from_arm, .source = &source, .arm = arm}});
}

void Facts::take_arm(const Source& source, std::size_t arm) {
  const Select& select = *source.arms[arm];
  const auto [entry, is_new] = arms_.try_emplace(source.id, Arm{&source, &select});
  if (!is_new) return;
  if (!select.may_make_rows) std::ranges::move(claims_of(select), std::back_inserter(pending_));
  if (const auto known = mentions_.find(source.id); known != mentions_.end()) {
    for (const Mention& mention : known->second) link(entry->second, mention);
  }
}

void Facts::take_equality(const Claim& claim) {
  Wrapper wrapper = claim.wrapper;
  const Expr& inner = unwrap(*claim.expr, wrapper);
  if (inner.kind == Expr::Kind::first_of) {
    Choice& choice = choices_.emplace_back(inner.operands.size(), std::vector{claim});
    for (std::size_t index = 0; index < choice.size(); ++index) {
      choice[index].front().expr = inner.operands[index].get();
      choice[index].front().wrapper = wrapper;
    }
    return;
  }
  if (inner.kind == Expr::Kind::scalar) pending_.push_back(Claim::has_row(*inner.subquery));
  const std::optional<Term> term = term_of(inner, wrapper);
  if (term) mention(*term, claim.type);
  if (claim.other != nullptr) {
    pending_.push_back({.kind = Claim::Kind::equal, .expr = claim.other, .term = term, .type = claim.type});
  } else if (term && claim.term && !claim.type->domain.empty()) {
    equalities_.push_back({*claim.term, *term, claim.type});
  }
}

void Facts::await(const Source& source, std::size_t conditional) {
  if (!budget_->spend()) return;
  if (source.kind == Source::Kind::join) {
    await(*source.left, conditional);
    await(*source.right, conditional);
  } else if (mentions_.contains(source.id)) {
    std::ranges::move(std::exchange(conditionals_[conditional], {}), std::back_inserter(pending_));
  } else {
    awaited_.emplace(source.id, conditional);
  }
}

void Facts::mention(const Term& term, const Type* type) {
  if (!term.parameter.empty() || !mentioned_.emplace(term, type->domain).second) return;
  mentions_[term.source].emplace_back(term, type);
  for (auto [next, end] = awaited_.equal_range(term.source); next != end; ++next)
    std::ranges::move(std::exchange(conditionals_[next->second], {}), std::back_inserter(pending_));
  if (const auto arm = arms_.find(term.source); arm != arms_.end()) link(arm->second, {term, type});
}

/// Carries what is known of a subquery's column over to the expression behind it.
void Facts::link(const Arm& arm, const Mention& mention) {
  const auto& [term, type] = mention;
  const Select& select = *arm.select;
  if (!arm.linked || term.column >= select.outputs.size()) return;
  const ExprPtr& output = select.outputs[term.column];
  const auto has_it = [&output](const std::vector<ExprPtr>& keys) { return is_among(output, keys); };
  if (arm.encloses) {
    // The changed row only has to be in the same group, where a function may tell apart values that are equal.
    const bool merges = !select.partitions.empty() || arm.source->combined != Source::Arms::all;
    if (!std::ranges::all_of(select.partitions, has_it) || (merges && !term.wrapper.empty())) {
      stopped_ = true;
      return;
    }
  } else if (select.may_make_rows || (select.aggregates && !has_it(select.partitions.front()))) {
    return;
  }
  pending_.push_back(
      {.kind = Claim::Kind::equal, .expr = output.get(), .wrapper = term.wrapper, .term = term, .type = type});
}

}  // namespace freshet::derive
