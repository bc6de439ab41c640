#include "cli/keyspace/key_family.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "base/text.h"
#include "cli/keyspace/key_words.h"
#include "model/key_pattern.h"

namespace freshet::cli {
namespace {

constexpr std::string_view kBetweenSegments = ":/|{}";
constexpr std::string_view kBetweenWords = "_-.\\";
constexpr std::size_t kUuidSize = 36;
constexpr std::size_t kMostHolesInAFrame = 8;
/// Between two holes. It bounds the time for a key, since each segment is judged by the words before it.
constexpr std::size_t kLongestLiteral = 200;

bool begins_with_uuid(std::string_view text) {
  if (text.size() < kUuidSize) return false;
  for (std::size_t at = 0; at < kUuidSize; ++at) {
    const bool is_dash = at == 8 || at == 13 || at == 18 || at == 23;
    if (is_dash ? text[at] != '-' : std::isxdigit(static_cast<unsigned char>(text[at])) == 0) return false;
  }
  return true;
}

/// Takes one key apart, a segment at a time.
class FrameReader {
 public:
  FrameReader(std::string_view key, std::size_t prefix_size, const TableNames& names)
      : member{key}, names_(names), rest_(key.substr(prefix_size)) {
    frame.prefix = key.substr(0, prefix_size);
    while (!rest_.empty()) {
      const std::size_t size = std::min(rest_.find_first_of(kBetweenSegments), rest_.size());
      if (frame.holes.size() >= kMostHolesInAFrame || frame.end.size() + size > kLongestLiteral) {
        take_hole(KeyHole::Kind::opaque, rest_.size());
      } else if (size == 0) {
        take_literal(1);
      } else {
        take_segment(rest_.substr(0, size));
      }
    }
  }

  KeyFrame frame;
  KeyFamily::Member member;

 private:
  void take_literal(std::size_t size) {
    frame.end += rest_.substr(0, size);
    rest_.remove_prefix(size);
  }

  void take_hole(KeyHole::Kind kind, std::size_t size) {
    frame.holes.push_back({std::exchange(frame.end, {}), kind});
    member.values.push_back(rest_.substr(0, size));
    rest_.remove_prefix(size);
  }

  /// Whether the segment is where the name of a row would be, as in "user:bob", and is no word of the key's own.
  bool is_name_of_row(std::string_view segment) const {
    if (model::has_integer_shape(segment) || (segment.size() == kUuidSize && begins_with_uuid(segment))) return false;
    const std::vector<TableNames::Mention> before = names_.mentions(words_of(frame.end));
    if (before.empty() || (!frame.holes.empty() && frame.end.find_first_of(kBetweenSegments) == frame.end.npos))
      return false;
    const std::vector<std::string> words = words_of(segment);
    const auto is_known = [](const std::string& word) {
      return is_neutral_word(word) || !state_named_by(word).empty();
    };
    const std::vector<TableNames::Mention> within = names_.mentions(words);
    const bool is_table = within.size() == 1 && within[0].end - within[0].first == words.size();
    // Rails writes a row's id and then the time of its last change.
    const std::vector<std::string_view> numbers = split(segment, '-');
    return !std::ranges::all_of(words, is_known) && !is_table &&
           !std::ranges::all_of(numbers, model::has_integer_shape) &&
           !TableNames::name_a_unique_column(words, *before.back().table);
  }

  void take_segment(std::string_view segment) {
    if (!holds_state_ && is_name_of_row(segment)) return take_hole(KeyHole::Kind::text, segment.size());
    const auto* const end = segment.end();
    const bool is_address = segment.find('@') != segment.npos;
    while (rest_.begin() < end) {
      const std::string_view left(rest_.begin(), end);
      const std::string_view word = left.substr(0, left.find_first_of(kBetweenWords));
      const std::string lower = lower_case(word);
      if (word.empty()) {
        take_literal(1);
      } else if (holds_state_ && !is_neutral_word(lower) && state_named_by(lower).empty() &&
                 !model::has_integer_shape(word)) {
        take_hole(KeyHole::Kind::opaque, rest_.size());
      } else if (begins_with_uuid(left)) {
        take_hole(KeyHole::Kind::uuid, kUuidSize);
      } else if (model::has_integer_shape(word) && !is_address) {
        take_hole(KeyHole::Kind::integer, word.size());
      } else if (is_address || !looks_like_words(word) || std::isdigit(static_cast<unsigned char>(word[0])) != 0) {
        take_hole(KeyHole::Kind::opaque, left.size());
      } else {
        holds_state_ = holds_state_ || !state_named_in(word).empty();
        take_literal(word.size());
      }
    }
  }

  const TableNames& names_;
  std::string_view rest_;
  bool holds_state_ = false;  ///< Whatever follows may be a secret.
};

/// The names that are Django's KEY_PREFIX. "shop:1:film:7" begins with one, and "category:3:page:2" does not.
std::set<std::string_view> django_names(const std::vector<std::string>& keys, const TableNames& names) {
  struct Use {
    std::set<std::string_view> versions;
    bool has_own_keys = false;  ///< Django's.
    bool leads_to_table = false;
  };
  std::map<std::string_view, Use> uses;
  for (const std::string_view key : keys) {
    const std::size_t size = django_prefix_size(key);
    if (size == 0 || size > kLongestLiteral) continue;
    const std::string_view rest = key.substr(size, kLongestLiteral);
    Use& use = uses[key.substr(0, key.find(':'))];
    use.versions.insert(key.substr(0, size));
    use.has_own_keys = use.has_own_keys || rest.starts_with("django.") || rest.starts_with("views.decorators.");
    use.leads_to_table = use.leads_to_table || (rest.find(':') != rest.npos &&
                                                !names.mentions(words_of(rest.substr(0, rest.find(':')))).empty());
  }
  std::set<std::string_view> found;
  for (const auto& [name, use] : uses) {
    if (!looks_like_words(name) || !state_named_in(name).empty()) continue;
    const bool is_table = !names.mentions(words_of(name)).empty();
    const bool has_first_version = use.versions.size() == 1 && use.versions.begin()->ends_with(":1:");
    const bool seems_so = is_table ? has_first_version && use.leads_to_table : use.versions.size() <= 2;
    if (name.empty() || use.has_own_keys || seems_so) found.insert(name);
  }
  return found;
}

}  // namespace

std::vector<KeyFamily> find_families(const std::vector<std::string>& keys, const TableNames& names) {
  const std::set<std::string_view> django = django_names(keys, names);
  std::map<KeyFrame, std::vector<KeyFamily::Member>> by_frame;
  for (const std::string_view key : keys) {
    std::size_t prefix = django.contains(key.substr(0, key.find(':'))) ? django_prefix_size(key) : 0;
    if (prefix == 0 && looks_like_words(key.substr(0, laravel_prefix_size(key)))) prefix = laravel_prefix_size(key);
    FrameReader reader(key, prefix, names);
    by_frame[std::move(reader.frame)].push_back(std::move(reader.member));
  }
  std::vector<KeyFamily> families;
  families.reserve(by_frame.size());
  for (auto& [frame, members] : by_frame) families.push_back({frame, std::move(members)});
  std::ranges::sort(families, [](const KeyFamily& one, const KeyFamily& other) {
    return one.members.size() == other.members.size() ? one.frame < other.frame
                                                      : one.members.size() > other.members.size();
  });
  return families;
}

}  // namespace freshet::cli
