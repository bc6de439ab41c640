#include "model/key_pattern.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "model/guard.h"
#include "model/schema.h"

namespace freshet::model {
namespace {

// Alternatives are joined up to this size, which keeps each automaton well inside RE2's memory budget.
constexpr std::size_t kJoinedExpressionBytes = 16'384;
constexpr std::int64_t kExpressionMemory = std::int64_t{64} << 20;

std::string glob_for_prefix(std::string_view prefix) {
  std::string glob;
  for (const char byte : prefix) {
    if (std::string_view("*?[]\\").find(byte) != std::string_view::npos) glob += '\\';
    glob += byte;
  }
  return glob + '*';
}

}  // namespace

void KeyPattern::append_literal(std::string_view bytes) {
  if (rest.empty()) {
    prefix += bytes;
  } else {
    rest += literal_expression(bytes);
  }
}

void KeyPattern::append_expression(std::string_view expression) {
  if (expression == kAnything) {
    rest += expression;
  } else {
    rest += fmt::format("(?:{})", expression);
  }
}

bool has_integer_shape(std::string_view text) {
  if (text == "0") return true;
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && text.front() != '0' &&
         std::ranges::all_of(text, [](char letter) { return letter >= '0' && letter <= '9'; });
}

std::string literal_expression(std::string_view bytes) {
  return re2::RE2::QuoteMeta({bytes.data(), bytes.size()});
}

std::shared_ptr<const re2::RE2> compile_expression(const std::string& expression) {
  re2::RE2::Options options;
  options.set_encoding(re2::RE2::Options::EncodingLatin1);
  options.set_dot_nl(true);
  options.set_never_capture(true);
  options.set_log_errors(false);
  if (expression.size() > 2 * kJoinedExpressionBytes) options.set_max_mem(kExpressionMemory);
  auto compiled = std::make_shared<const re2::RE2>(expression, options);
  if (!compiled->ok()) {
    throw FormatError(fmt::format("the key pattern {} is not valid: {}", quoted(expression), compiled->error()));
  }
  return compiled;
}

bool matches_all_of(const re2::RE2& expression, std::string_view bytes) {
  return re2::RE2::FullMatch({bytes.data(), bytes.size()}, expression);
}

PatternSet::Test PatternSet::test_for(const std::string& expression) {
  if (expression == kAnything) return [](std::string_view) { return true; };
  if (expression == fmt::format("(?:{})", kIntegerShape)) return has_integer_shape;
  return [compiled = compile_expression(expression)](std::string_view rest) { return matches_all_of(*compiled, rest); };
}

PatternSet::PatternSet(const std::set<KeyPattern>& patterns) {
  if (patterns.empty()) return;
  for (auto next = patterns.begin(); next != patterns.end();) {
    const std::string& prefix = next->prefix;
    std::string joined = next->rest;
    for (++next; next != patterns.end() && next->prefix == prefix && joined.size() < kJoinedExpressionBytes; ++next) {
      joined += '|' + next->rest;
    }
    by_prefix_[prefix].push_back(test_for(joined));
    prefix_sizes_.insert(prefix.size());
  }
  // The prefixes are sorted, so what the first and the last share, all share.
  const std::string& first = by_prefix_.begin()->first;
  const auto shared = std::ranges::mismatch(first, by_prefix_.rbegin()->first).in1;
  glob_ = glob_for_prefix({first.begin(), shared});
}

bool PatternSet::matches(std::string_view key) const {
  if (is_own_key(key)) return is_stamp(key) && by_prefix_.contains(kStampPrefix);
  for (const std::size_t size : prefix_sizes_) {
    if (size > key.size()) break;
    const auto found = by_prefix_.find(key.substr(0, size));
    if (found == by_prefix_.end()) continue;
    if (std::ranges::any_of(found->second, [&](const Test& test) { return test(key.substr(size)); })) return true;
  }
  return false;
}

}  // namespace freshet::model
