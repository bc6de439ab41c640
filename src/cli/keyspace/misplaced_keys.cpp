#include "cli/keyspace/misplaced_keys.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <span>

#include "base/text.h"
#include "cli/keyspace/key_words.h"
#include "rules/keys/key_spelling.h"
#include "rules/keys/near_miss.h"

namespace freshet::cli {
namespace {

using Difference = rules::NearMiss::Kind;
using KeyViews = std::vector<std::string_view>;

/// Keys that miss one rule in the same way.
struct SimilarKeys {
  rules::NearMiss miss;
  KeyViews keys;
};

/// What one database has for each rule, by its index.
struct Census {
  std::map<std::size_t, KeyViews> matching;
  std::map<std::size_t, SimilarKeys> similar;  ///< The most that there are of one kind.
};

/// The same for keys that differ only in their numbers, hashes and UUIDs.
std::string skeleton_of(std::string_view key) {
  std::string skeleton;
  while (!key.empty()) {
    const auto* const end = std::ranges::find_if(key, [](unsigned char byte) { return std::isalnum(byte) == 0; });
    const std::string_view run = key.substr(0, std::max<std::size_t>(1, static_cast<std::size_t>(end - key.begin())));
    skeleton += run.find_first_of("0123456789") == run.npos ? run : "0";
    key.remove_prefix(run.size());
  }
  return skeleton;
}

bool is_framework_prefix(const rules::NearMiss& miss, std::string_view key) {
  const std::size_t size = miss.found_prefix.size();
  return size > 0 &&
         (django_prefix_size(key) == size + django_prefix_size(miss.meant) || laravel_prefix_size(key) == size);
}

/// Whether `similar` may be the rule's keys, rather than keys of another kind that are about the same rows.
bool may_be_meant(const SimilarKeys& similar, const KeySample& sample) {
  const rules::NearMiss& miss = similar.miss;
  const std::string& prefix = miss.found_prefix;
  if (miss.kind == Difference::wrong_type) return similar.keys.size() >= 3;
  if (miss.fitting_key.empty() || !state_named_in(prefix).empty()) return false;
  // A token is no prefix, and must not be printed.
  if (!looks_like_words(prefix) && !is_framework_prefix(miss, similar.keys.front())) return false;
  if (prefix.empty() || prefix.ends_with(':') || miss.meant.starts_with(':') ||
      is_framework_prefix(miss, similar.keys.front()))
    return true;
  // "top_" of "top_film:1" is a prefix only if other keys have it too.
  const auto has_it = [&prefix](const std::string& key) { return key.starts_with(prefix); };
  return static_cast<std::size_t>(std::ranges::count_if(sample.keys, has_it)) > similar.keys.size();
}

/// The commonest first, and only so many that asking about each stays quick.
std::vector<KeyViews> largest_groups(std::map<std::string, KeyViews> by_skeleton, std::size_t rules) {
  constexpr std::size_t kMostPairs = 100'000;
  std::vector<KeyViews> groups;
  groups.reserve(by_skeleton.size());
  for (auto& [skeleton, keys] : by_skeleton) groups.push_back(std::move(keys));
  std::ranges::sort(groups, std::greater(), [](const KeyViews& keys) { return std::pair(keys.size(), keys[0]); });
  groups.resize(std::min(groups.size(), kMostPairs / std::max<std::size_t>(rules, 20)));
  return groups;
}

Census take_census(const rules::Router& router, const KeySample& sample) {
  std::map<const rules::Route*, std::size_t> places;
  for (std::size_t rule = 0; rule < router.routes().size(); ++rule) places[router.routes()[rule].get()] = rule;
  Census census;
  std::map<std::string, KeyViews> unmatched;
  for (const std::string& key : sample.keys)
    (router.matches(key) ? census.matching[places[router.find(key).route.get()]] : unmatched[skeleton_of(key)])
        .push_back(key);

  std::map<std::pair<std::size_t, std::string>, SimilarKeys> by_fix;
  for (KeyViews& keys : largest_groups(std::move(unmatched), router.routes().size())) {
    std::optional<rules::NearMiss> miss = nearest_rule(router, keys[keys.size() / 2]);
    if (!miss) continue;
    const std::size_t others = std::erase_if(keys, [&](auto key) { return !key.starts_with(miss->found_prefix); });
    // In "category:3:page:2", what is in front of "page:2" varies.
    if (others > 0 && others >= keys.size()) continue;
    SimilarKeys& similar = by_fix[{miss->rule, miss->fitting_key + static_cast<char>(miss->kind)}];
    if (similar.keys.empty()) similar.miss = std::move(*miss);
    similar.keys.insert(similar.keys.end(), keys.begin(), keys.end());
  }
  for (auto& [fix, similar] : by_fix) {
    const auto best = census.similar.find(fix.first);
    const auto weight = [](const SimilarKeys& each) {
      return std::pair(!each.miss.fitting_key.empty(), each.keys.size());
    };
    if ((best == census.similar.end() || weight(similar) > weight(best->second)) && may_be_meant(similar, sample))
      census.similar[fix.first] = std::move(similar);
  }
  return census;
}

std::string counted_with_examples(const KeyViews& keys, std::string_view noun) {
  std::vector<std::string> examples;
  for (const std::string_view key : std::span(keys).first(std::min<std::size_t>(keys.size(), 3))) {
    // Such a key may be all that someone needs to log in.
    const std::string_view state = state_named_in(key);
    if (state != "sessions" && state != "secrets" && looks_like_words(key)) examples.push_back(quoted(key));
  }
  return counted(keys.size(), noun) + (examples.empty() ? "" : ", such as " + join(examples, ", "));
}

/// Otherwise they may well be another application's.
bool is_surely_meant(const SimilarKeys& similar, const Census& census, const rules::Router& router) {
  const rules::NearMiss& miss = similar.miss;
  const auto shares_prefix = [&](const auto& entry) {
    return !miss.found_prefix.empty() && router.routes()[entry.first]->prefix().starts_with(miss.found_prefix);
  };
  if (std::ranges::any_of(census.matching, shares_prefix)) return true;
  // As with another VERSION in Django.
  if (miss.kind == Difference::other_prefix) return skeleton_of(miss.meant).starts_with(skeleton_of(miss.found_prefix));
  // "likes:user:1" is no copy of the row of "user:1".
  if (miss.kind == Difference::extra_prefix && !is_framework_prefix(miss, similar.keys.front())) return false;
  if (miss.kind == Difference::extra_prefix || miss.kind == Difference::missing_prefix) return census.matching.empty();
  return miss.kind == Difference::letter_case || miss.kind == Difference::separator;
}

std::string advice_for(const rules::Rule& rule, const SimilarKeys& similar) {
  const rules::NearMiss& miss = similar.miss;
  // The fitting key would only lose the dollar sign, and then match every application's prefix.
  for (const std::string& name : rule.key.placeholders()) {
    std::string advice = rules::variable_advice(rule.key, name);
    if (!advice.empty() && similar.keys.front().find('$') == std::string::npos) return advice;
  }
  if (miss.kind == Difference::wrong_type)
    return "A value in them is not of its column's type. Check the placeholders.";
  const std::string prefix = miss.kind == Difference::extra_prefix
                                 ? fmt::format("The rule lacks their prefix {}. ", quoted(miss.found_prefix))
                                 : "";
  return fmt::format("{}If they are cached copies of its rows, write: key = {}", prefix, quoted(miss.fitting_key));
}

void report_similar(const rules::Router& router, const Census& census, db::Diagnosis& found) {
  for (const auto& [index, similar] : census.similar) {
    const rules::Rule& rule = router.routes()[index]->rule();
    const bool has_keys = census.matching.contains(index);
    // The gateway may have filled the rule's own keys, while the application goes on with its others.
    if (has_keys &&
        (similar.miss.kind != Difference::extra_prefix || !is_framework_prefix(similar.miss, similar.keys[0])))
      continue;
    (!has_keys && is_surely_meant(similar, census, router) ? found.problems : found.warnings)
        .push_back(fmt::format("{}: the rule {} {} {}. No change would drop those. {}", rule.where, quoted(rule.name),
                               has_keys ? "does not match" : "matches no sampled key, but Redis has",
                               counted_with_examples(similar.keys, "similar key"), advice_for(rule, similar)));
  }
}

void report_database(const rules::Router& router, const redis::Endpoint& endpoint, const Census& here, bool is_in_use,
                     const OtherDatabase& other, db::Diagnosis& found) {
  const Census there = take_census(router, other.sample);
  for (std::size_t index = 0; index < router.routes().size(); ++index) {
    if (here.matching.contains(index) || here.similar.contains(index)) continue;
    const auto matching = there.matching.find(index);
    const auto similar = there.similar.find(index);
    const bool matches = matching != there.matching.end();
    if (!matches && (similar == there.similar.end() || !is_surely_meant(similar->second, there, router))) continue;
    const rules::Rule& rule = router.routes()[index]->rule();
    // A key of nothing but placeholders matches anyone's.
    if (std::ranges::all_of(rule.key.parts(), [](const auto& part) { return words_of(part.text).empty(); })) continue;
    const std::string keys = matches ? counted_with_examples(matching->second, "matching key")
                                     : counted_with_examples(similar->second.keys, "similar key");
    const std::string fix = other.sample.is_followed
                                ? "Freshet has run there too, so they may be another installation's. If not"
                                : "If your application uses that database";
    constexpr std::size_t kTooManyForChance = 3;
    const bool are_many = (matches ? matching->second : similar->second.keys).size() >= kTooManyForChance;
    const bool is_sure = (are_many || !is_in_use) && here.matching.empty() && here.similar.empty() &&
                         !other.sample.is_followed &&
                         (matches || is_framework_prefix(similar->second.miss, similar->second.keys[0]));
    (is_sure ? found.problems : found.warnings)
        .push_back(fmt::format("{}: the rule {} matches no sampled key in Redis's database {}, but database {} has {}. "
                               "{}, end `url` under "
                               "[redis] in /{}.{}",
                               rule.where, quoted(rule.name), endpoint.database, other.number, keys, fix, other.number,
                               matches ? "" : " " + advice_for(rule, similar->second)));
    // One URL is the fix for all the rules.
    return;
  }
}

}  // namespace

db::Diagnosis find_misplaced_keys(const rules::Router& router, const redis::Endpoint& endpoint, const KeySample& here) {
  constexpr std::size_t kPagesElsewhere = 5;
  db::Diagnosis found;
  const Census census = take_census(router, here);
  report_similar(router, census, found);
  if (census.matching.size() == router.routes().size()) return found;
  for (const OtherDatabase& other : sample_other_databases(endpoint, kPagesElsewhere))
    report_database(router, endpoint, census, !here.keys.empty(), other, found);
  return found;
}

}  // namespace freshet::cli
