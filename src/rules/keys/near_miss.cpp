#include "rules/keys/near_miss.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "model/guard.h"
#include "model/schema.h"
#include "rules/keys/key_alignment.h"
#include "rules/keys/key_spelling.h"

namespace freshet::rules {
namespace {

using Miss = NearMiss::Kind;

/// In bytes that are looked at.
constexpr std::size_t kEffort = std::size_t{32} << 20U;
constexpr std::size_t kEffortOfACell = 8;
constexpr std::size_t kEffortOfACompile = std::size_t{64} << 10U;
constexpr std::size_t kLongestPrefix = 256;

/// Whether no word of `text` goes on across `place`.
bool is_boundary(std::string_view text, std::size_t place) {
  return place == 0 || place == text.size() || !is_in_word(text[place - 1]) || !is_in_word(text[place]);
}

/// Without what copying from a terminal or a web page puts around a key.
std::string_view unwrapped(std::string_view key) {
  constexpr std::string_view kUnseen[] = {" ", "\t", "\r", "\n", "\u00a0", "\u200b", "\ufeff"};
  for (std::size_t before = 0; before != key.size();) {
    before = key.size();
    for (const std::string_view space : kUnseen) {
      if (key.starts_with(space)) key.remove_prefix(space.size());
      if (key.ends_with(space)) key.remove_suffix(space.size());
    }
    if (key.size() > 2 && key.front() == key.back() && std::string_view("\"'`").find(key.front()) != key.npos)
      key = key.substr(1, key.size() - 2);
  }
  return key;
}

std::string wrapping_of(std::string_view key, std::string_view inner) {
  const auto front = static_cast<std::size_t>(inner.data() - key.data());
  const std::string_view back = key.substr(front + inner.size());
  const auto name = [](std::string_view text) { return text == " " ? "a space" : quoted(text); };
  if (front > 0 && !back.empty())
    return fmt::format("{} in front and {} at its end", name(key.substr(0, front)), name(back));
  return front > 0 ? name(key.substr(0, front)) + " in front" : name(back) + " at its end";
}

std::size_t literal_size(const Route& route) {
  std::size_t size = 0;
  for (const KeyTemplate::Part& part : route.rule().key.parts()) size += part.text.size();
  return size;
}

/// What a hole was given but cannot be, in words. Empty if it can.
std::string misfit(const Route& route, const KeyTemplate::Part& hole, std::string_view value) {
  if (hole.kind != KeyTemplate::Part::Kind::placeholder) return {};
  const std::string& shape = route.basis().shapes.placeholders[hole.placeholder];
  if (model::matches_all_of(*model::compile_expression(shape), value)) return {};
  const char* wanted = shape == model::kIntegerShape ? "an integer"
                       : shape == model::kUuidShape  ? "a UUID in lower case"
                                                     : "a value of its column";
  return fmt::format("The key has {} for {{{}}}, which must be {}, as the database prints it.", quoted(value),
                     one_line(route.rule().key.placeholders()[hole.placeholder]), wanted);
}

class MissFinder {
 public:
  MissFinder(const Router& router, std::string_view key) : router_(router), key_(key) {}

  std::optional<NearMiss> run() && {
    for (const auto attempt : {&MissFinder::try_respelling, &MissFinder::try_prefixes, &MissFinder::try_suffixes,
                               &MissFinder::try_values, &MissFinder::try_spellings}) {
      // Each has its own share, so that a long key does not keep the later ones from being tried.
      effort_left_ = kEffort;
      for (rule_ = 0; rule_ < router_.routes().size() && effort_left_ > 0; ++rule_) {
        if (router_.routes()[rule_]) (this->*attempt)(*router_.routes()[rule_]);
      }
    }
    return std::move(best_);
  }

 private:
  /// Lower is nearer: the kind, the cost of the edits, and how few bytes of the rule's literal text the key has.
  using Rank = std::tuple<Miss, unsigned, std::ptrdiff_t>;

  bool spend(std::size_t effort) {
    effort_left_ -= std::min(effort, effort_left_);
    return effort_left_ > 0;
  }

  bool matches(const Route& route, std::string_view key) {
    return key.starts_with(route.prefix()) && spend(key.size()) && route.matches(key);
  }

  static Rank rank(Miss kind, std::size_t shared, unsigned cost = 0) {
    return {kind, cost, -static_cast<std::ptrdiff_t>(shared)};
  }

  bool would_win(const Rank& rank) const { return !best_ || rank < rank_; }

  void offer(const Rank& rank, NearMiss miss) {
    if (!would_win(rank)) return;
    miss.rule = rule_;
    miss.kind = std::get<Miss>(rank);
    if (!miss.fitting_key.empty()) {
      miss.difference += fmt::format(" If that is how your application writes it, give the rule `key = {}`.",
                                     quoted(miss.fitting_key));
    }
    best_ = std::move(miss);
    rank_ = rank;
  }

  void try_respelling(const Route& route) {
    if (!key_.starts_with(route.prefix()) || !spend(key_.size())) return;
    const std::optional<std::string> meant = route.respelled(key_);
    if (!meant || *meant == key_) return;
    offer(rank(Miss::respelled, literal_size(route)),
          {.difference = fmt::format("The database prints the value otherwise, so a change drops {}, and not this "
                                     "key. Have your application write it that way.",
                                     quoted(*meant)),
           .meant = *meant});
  }

  /// Puts the rule's own first `cut` bytes in place of the key's first `start`.
  void try_prefix(const Route& route, std::size_t cut, std::size_t start) {
    const std::string_view wanted = std::string_view(route.prefix()).substr(0, cut);
    const std::string_view found = key_.substr(0, start);
    const Miss kind = cut == 0 ? Miss::extra_prefix : start == 0 ? Miss::missing_prefix : Miss::other_prefix;
    // "film_page" and "actor_page" are two names, and not one name with two prefixes.
    if (cut + start == 0 || (kind == Miss::other_prefix && (wanted.ends_with('_') || found.ends_with('_')))) return;
    const Rank its_rank = rank(kind, literal_size(route) - cut);
    if (!would_win(its_rank) || !spend(key_.size())) return;
    const std::string meant = std::string(wanted).append(key_.substr(start));
    if (!matches(route, meant)) return;
    std::vector<KeyTemplate::Part> parts = route.rule().key.parts();
    if (route.prefix().empty()) parts.insert(parts.begin(), KeyTemplate::Part());
    parts.front().text.replace(0, cut, found);
    // A rule without a word of its own would delete everyone's keys.
    if (!has_a_word(parts)) return;
    const std::string difference =
        cut == 0     ? fmt::format("The key has the prefix {}, which the rule lacks.", quoted(found))
        : start == 0 ? fmt::format("The key lacks the rule's prefix {}. Redis has the key as {}, if at all.",
                                   quoted(wanted), quoted(meant))
                     : fmt::format("The key begins with {}, where the rule has {}.", quoted(found), quoted(wanted));
    offer(its_rank, {.difference = difference,
                     .meant = meant,
                     .fitting_key = spell_key(parts, route.rule().key.placeholders()),
                     .found_prefix = std::string(found)});
  }

  void try_prefixes(const Route& route) {
    const std::string_view prefix = route.prefix();
    const std::string_view front = key_.substr(0, kLongestPrefix + prefix.size());
    for (std::size_t cut = 0; cut <= std::min(prefix.size(), kLongestPrefix); ++cut) {
      const std::string_view shared = prefix.substr(cut);
      // Without a word in common, any number would be near to every rule.
      const bool has_word = std::ranges::any_of(shared, is_letter) || (prefix.empty() && literal_size(route) > 1);
      if (!has_word || !spend(front.size())) return;
      if (cut > 0 && (!is_boundary(prefix, cut) || !is_in_word(prefix[cut]))) continue;
      for (std::size_t start = front.find(shared); start != front.npos && spend(shared.size());
           start = front.find(shared, start + 1)) {
        if (is_boundary(key_, start)) try_prefix(route, cut, start);
      }
    }
  }

  void try_suffixes(const Route& route) {
    const Rank its_rank = rank(Miss::extra_suffix, literal_size(route));
    if (!key_.starts_with(route.prefix()) || !would_win(its_rank)) return;
    const std::size_t longest = std::min(key_.size(), route.prefix().size() + kLongestPrefix);
    for (std::size_t end = std::max<std::size_t>(route.prefix().size(), 1); end < longest; ++end) {
      if (is_in_word(key_[end]) || key_[end] == '-' || !matches(route, key_.substr(0, end))) continue;
      return offer(its_rank,
                   {.difference = fmt::format("The key goes on with {} where the rule's keys end. If it is cached from "
                                              "the database, give it a rule of its own.",
                                              quoted(key_.substr(end))),
                    .meant = std::string(key_.substr(0, end))});
    }
  }

  /// Takes the literal text as it is, and lets each hole run up to the next piece of that.
  void try_values(const Route& route) {
    const std::vector<KeyTemplate::Part>& parts = route.rule().key.parts();
    const Rank its_rank = rank(Miss::wrong_type, literal_size(route));
    if (route.prefix().empty() || !key_.starts_with(route.prefix()) || !would_win(its_rank)) return;
    std::string_view rest = key_.substr(route.prefix().size());
    std::string problem;
    for (std::size_t hole = 1; hole < parts.size(); hole += 2) {
      const std::string_view after = hole + 1 < parts.size() ? std::string_view(parts[hole + 1].text) : "";
      if ((hole + 1 < parts.size() && after.empty()) || !spend(kEffortOfACompile + rest.size())) return;
      const std::size_t end = after.empty() ? rest.size() : rest.find(after);
      if (problem.empty()) problem = misfit(route, parts[hole], rest.substr(0, end));
      if (end == rest.npos && problem.empty()) {
        offer(rank(Miss::cut_short, key_.size() - rest.size()),
              {.difference = fmt::format("The rule's keys go on with {}, and this key does not. Check that it is "
                                         "whole, or give it a rule of its own.",
                                         quoted(after))});
      }
      if (end == rest.npos) return;
      rest.remove_prefix(end + after.size());
    }
    if (problem.empty() || !rest.empty()) return;
    offer(its_rank, {.difference = problem + " Correct the key, or name another column in the rule."});
  }

  void try_spellings(const Route& route) {
    const std::size_t literal = literal_size(route);
    if (key_.size() > kLongestAlignedKey || literal > 2 * key_.size() || !would_win(rank(Miss::letter_case, literal)))
      return;
    std::vector<KeyTemplate::Part> parts = route.rule().key.parts();
    if (!spend(kEffortOfACell * (literal + 2 * parts.size()) * key_.size())) return;
    const KeyAlignment alignment = align(route, key_);
    const std::size_t typos = alignment.cost / KeyAlignment::kTypo;
    const std::size_t separators = alignment.cost % KeyAlignment::kTypo / KeyAlignment::kSeparator;
    // One letter is all that tells many short names apart.
    const std::size_t most_typos = literal >= 10 ? 2 : literal >= 4 ? 1 : 0;
    if (alignment.cost == 0 || typos > most_typos || separators > (typos > 0 ? 1 : literal)) return;
    std::string meant;
    std::string difference;
    const Miss kind = typos > 0 ? Miss::typo : separators > 0 ? Miss::separator : Miss::letter_case;
    for (std::size_t index = 0; index < parts.size(); ++index) {
      const bool is_literal = parts[index].kind == KeyTemplate::Part::Kind::literal;
      meant += is_literal ? parts[index].text : alignment.pieces[index];
      if (!is_literal || parts[index].text == alignment.pieces[index]) continue;
      if (difference.empty()) {
        difference = fmt::format("The key has {} where the rule has {}: {}.", quoted(alignment.pieces[index]),
                                 quoted(parts[index].text),
                                 kind == Miss::typo        ? "one of them may be a typo"
                                 : kind == Miss::separator ? "the separators differ"
                                                           : "upper and lower case differ");
      }
      parts[index].text = alignment.pieces[index];
    }
    if (difference.empty() || !matches(route, meant)) return;
    offer(rank(kind, literal, alignment.cost),
          {.difference = difference, .meant = meant, .fitting_key = spell_key(parts, route.rule().key.placeholders())});
  }

  const Router& router_;
  std::string_view key_;
  std::size_t rule_ = 0;
  std::size_t effort_left_ = 0;
  std::optional<NearMiss> best_;
  Rank rank_;
};

}  // namespace

std::optional<NearMiss> nearest_rule(const Router& router, std::string_view key) {
  const std::string_view inner = unwrapped(key);
  if (inner.empty() || model::is_own_key(inner)) return std::nullopt;
  if (inner.size() == key.size()) return MissFinder(router, key).run();
  const std::string wrapping = fmt::format("The key has {}.", wrapping_of(key, inner));
  if (router.matches(inner)) {
    const auto route = std::ranges::find(router.routes(), router.find(inner).route);
    return NearMiss{.rule = static_cast<std::size_t>(route - router.routes().begin()),
                    .difference = fmt::format("{} Remove that: the rule matches {}.", wrapping, quoted(inner)),
                    .kind = Miss::wrapped,
                    .meant = std::string(inner)};
  }
  std::optional<NearMiss> miss = MissFinder(router, inner).run();
  if (miss) miss->difference = fmt::format("{} Remove that. {}", wrapping, miss->difference);
  return miss;
}

}  // namespace freshet::rules
