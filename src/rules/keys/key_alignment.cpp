#include "rules/keys/key_alignment.h"

#include <algorithm>
#include <cctype>
#include <cstdint>

#include "model/schema.h"

namespace freshet::rules {
namespace {

/// One byte of literal text, or a part of a hole: its first byte, or all the others.
struct Step {
  enum class Kind { byte, one, more };
  Kind kind = Kind::byte;
  std::size_t part = 0;
  char byte = 0;
  bool is_integer = false;
};

/// The cheapest way to have used so many steps and so many bytes, and what its last move used of each.
struct TableCell {
  unsigned cost = 1U << 30U;
  std::uint8_t steps = 0;
  std::uint8_t bytes = 0;
};

std::vector<Step> steps_of(const Route& route) {
  std::vector<Step> steps;
  const std::vector<KeyTemplate::Part>& parts = route.rule().key.parts();
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const KeyTemplate::Part& part = parts[index];
    for (const char byte : part.text) steps.push_back({.part = index, .byte = byte});
    if (part.kind == KeyTemplate::Part::Kind::literal) continue;
    const bool is_integer = part.kind == KeyTemplate::Part::Kind::placeholder &&
                            route.basis().shapes.placeholders[part.placeholder] == model::kIntegerShape;
    for (const Step::Kind kind : {Step::Kind::one, Step::Kind::more})
      steps.push_back({.kind = kind, .part = index, .is_integer = is_integer});
  }
  return steps;
}

unsigned cost_of_gap(unsigned char byte) {
  return std::ispunct(byte) != 0 || byte == ' ' ? KeyAlignment::kSeparator : KeyAlignment::kTypo;
}

unsigned cost_of_exchange(unsigned char one, unsigned char other) {
  if (one == other) return 0;
  if (std::tolower(one) == std::tolower(other)) return KeyAlignment::kCase;
  return std::max(cost_of_gap(one), cost_of_gap(other));
}

class Aligner {
 public:
  Aligner(const Route& route, std::string_view key)
      : steps_(steps_of(route)), key_(key), cells_((steps_.size() + 1) * (key.size() + 1)) {
    at(0, 0).cost = 0;
    for (std::size_t step = 0; step <= steps_.size(); ++step) {
      for (std::size_t byte = 0; byte <= key.size(); ++byte) fill(step, byte);
    }
  }

  KeyAlignment cheapest(std::size_t parts) {
    std::size_t step = steps_.size();
    std::size_t byte = key_.size();
    KeyAlignment result{at(step, byte).cost, std::vector<std::string>(parts)};
    while (at(step, byte).steps + at(step, byte).bytes > 0) {
      const TableCell last = at(step, byte);
      const std::size_t part = steps_[std::max<std::size_t>(step, 1) - 1].part;
      step -= last.steps;
      byte -= last.bytes;
      result.pieces[part].insert(0, key_.substr(byte, last.bytes));
    }
    return result;
  }

 private:
  TableCell& at(std::size_t step, std::size_t byte) { return cells_[step * (key_.size() + 1) + byte]; }

  void fill(std::size_t step, std::size_t byte) {
    const auto offer = [&](std::uint8_t steps, std::uint8_t bytes, unsigned cost) {
      if (steps > step || bytes > byte) return;
      const unsigned total = at(step - steps, byte - bytes).cost + cost;
      if (total < at(step, byte).cost) at(step, byte) = {total, steps, bytes};
    };
    const Step& last = steps_[std::max<std::size_t>(step, 1) - 1];
    const auto found = static_cast<unsigned char>(byte == 0 ? '\0' : key_[byte - 1]);
    if (last.kind == Step::Kind::byte) {
      const auto wanted = static_cast<unsigned char>(last.byte);
      offer(1, 1, cost_of_exchange(wanted, found));
      offer(1, 0, cost_of_gap(wanted));
      offer(0, 1, cost_of_gap(found));
      if (is_swap(step, byte)) offer(2, 2, KeyAlignment::kTypo);
      return;
    }
    const bool fits = !last.is_integer || std::isdigit(found) != 0;
    if (last.kind == Step::Kind::more) offer(1, 0, 0);
    if (fits && last.kind == Step::Kind::more) offer(0, 1, 0);
    if (fits && last.kind == Step::Kind::one) offer(1, 1, 0);
  }

  bool is_swap(std::size_t step, std::size_t byte) const {
    return step >= 2 && byte >= 2 && steps_[step - 2].kind == Step::Kind::byte &&
           steps_[step - 2].byte == key_[byte - 1] && steps_[step - 1].byte == key_[byte - 2];
  }

  std::vector<Step> steps_;
  std::string_view key_;
  std::vector<TableCell> cells_;
};

}  // namespace

KeyAlignment align(const Route& route, std::string_view key) {
  return Aligner(route, key).cheapest(route.rule().key.parts().size());
}

}  // namespace freshet::rules
