#include "memo/sql/expansion.h"

#include <utility>

namespace freshet::memo {
namespace {

/// A bracket or a CASE that is open. Its sizes are in tokens.
struct Nest {
  bool is_list_of_in = false;
  bool awaits_upper_bound = false;
  double items = 1;
  double copies = 1;
  double finished = 0;
  double operand = 0;

  double size() const { return (finished + operand) * copies; }

  void take(const Token& token) {
    if (token.is("between")) operand *= 2;
    if (token.is("symmetric")) copies *= 2;
    if (token.is("between")) awaits_upper_bound = true;
    if (token.is(",")) ++items;
    if (token.is("and") && std::exchange(awaits_upper_bound, false)) return;
    if (token.is_one_of("and or , when then else where on having")) finished += std::exchange(operand, 0);
  }
};

}  // namespace

bool may_expand_past(std::span<const Token> tokens, double most) {
  constexpr double kFieldsOfARow = 32;
  std::vector<Nest> open(1);
  const Token nothing;
  for (std::size_t place = 0; place < tokens.size(); ++place) {
    const Token& token = tokens[place];
    const Token& before = place == 0 ? nothing : tokens[place - 1];
    const Token& after = place + 1 == tokens.size() ? nothing : tokens[place + 1];
    ++open.back().operand;
    if (before.is(".")) {
      if (token.is("*") && place > 1 && tokens[place - 2].is(")")) open.back().operand *= kFieldsOfARow;
    } else if (token.is_one_of("( [ case")) {
      open.push_back({.is_list_of_in = before.is("in") && !after.is_one_of("select with values")});
    } else if (token.is_one_of(") ] end") && open.size() > 1) {
      const Nest inner = open.back();
      open.pop_back();
      open.back().operand = open.back().operand * (inner.is_list_of_in ? inner.items : 1) + inner.size();
    } else {
      open.back().take(token);
    }
    if (open.back().size() > most) return true;
  }
  return false;
}

}  // namespace freshet::memo
