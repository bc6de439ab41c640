#include "model/recent_changes.h"

#include <re2/re2.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>

#include "base/error.h"
#include "model/record.h"

namespace freshet::model {
namespace {

constexpr std::size_t kHashBytes = 8;

ChangeEntry decode_lines(std::string_view lines) {
  ChangeEntry entry;
  for (const Record& record : parse_records(lines, 1, "list of changes")) {
    if (record.name() == "pattern") entry.patterns.insert({record.text(1), record.text(2)});
    if (record.name() == "ahead") entry.ahead = Millis(static_cast<Millis::rep>(record.number(1)));
    entry.everything = entry.everything || record.name() == "everything";
    entry.first_run = entry.first_run || record.name() == "first";
  }
  return entry;
}

}  // namespace

std::string ChangeEntry::encode() const {
  std::string bytes;
  append_record(bytes, {"v1"});
  if (everything) append_record(bytes, {"everything"});
  if (first_run) append_record(bytes, {"first"});
  if (ahead != Millis(0)) append_record(bytes, {"ahead", fixed_hex(static_cast<std::uint64_t>(ahead.count()))});
  for (const KeyPattern& pattern : patterns) append_record(bytes, {"pattern", pattern.prefix, pattern.rest});
  std::size_t at = bytes.size() + 1;
  bytes.resize(at + kHashBytes * keys.size());
  for (const std::uint64_t key : keys) {
    boost::endian::store_big_u64(reinterpret_cast<unsigned char*>(&bytes[at]), key);
    at += kHashBytes;
  }
  return bytes;
}

ChangeEntry ChangeEntry::decode(std::string_view bytes) {
  const std::size_t end = bytes.find('\0');
  if (end == std::string_view::npos || (bytes.size() - end - 1) % kHashBytes != 0) return {.everything = true};
  try {
    ChangeEntry entry = decode_lines(bytes.substr(0, end));
    for (std::size_t at = end + 1; at < bytes.size(); at += kHashBytes)
      entry.keys.push_back(boost::endian::load_big_u64(reinterpret_cast<const unsigned char*>(&bytes[at])));
    return entry;
  } catch (const Error&) {
    return {.everything = true};
  }
}

std::uint64_t key_hash(std::string_view key) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : key) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

void RecentChanges::add(const ChangeEntry& entry, Micros time) {
  if (entry.everything) everything_ = std::max(everything_, time);
  for (const std::uint64_t key : entry.keys) {
    Micros& latest = keys_[key];
    latest = std::max(latest, time);
    order_.emplace_back(time, key);
  }
  for (const KeyPattern& pattern : entry.patterns) add_pattern(pattern, time + entry.ahead);
}

void RecentChanges::add_pattern(const KeyPattern& pattern, Micros time) {
  // Each of a prefix's expressions is tried on every key that has it.
  constexpr std::size_t kMostForAPrefix = 256;
  std::map<std::string, Rest>& rests = patterns_[pattern.prefix];
  prefix_sizes_.insert(pattern.prefix.size());
  const bool widened = rests.size() >= kMostForAPrefix && !rests.contains(pattern.rest);
  Rest& rest = rests[widened ? std::string(kAnything) : pattern.rest];
  rest.time = std::max(rest.time, time);
  if (widened || pattern.rest == kAnything || rest.expression) return;
  std::weak_ptr<const re2::RE2>& known = compiled_[pattern.rest];
  try {
    known = rest.expression = known.expired() ? compile_expression(pattern.rest) : known.lock();
  } catch (const FormatError&) {
    rest.expression = nullptr;
  }
}

void RecentChanges::forget_before(Micros time) {
  for (; !order_.empty() && order_.front().first < time; order_.pop_front()) {
    const auto found = keys_.find(order_.front().second);
    if (found != keys_.end() && found->second < time) keys_.erase(found);
  }
  prefix_sizes_.clear();
  for (auto& [prefix, rests] : patterns_) {
    std::erase_if(rests, [time](const auto& rest) { return rest.second.time < time; });
    if (!rests.empty()) prefix_sizes_.insert(prefix.size());
  }
  std::erase_if(patterns_, [](const auto& entry) { return entry.second.empty(); });
  std::erase_if(compiled_, [](const auto& entry) { return entry.second.expired(); });
}

bool RecentChanges::changed_since(std::string_view key, Micros time) const {
  if (everything_ != Micros(0) && everything_ >= time) return true;
  if (const auto found = keys_.find(key_hash(key)); found != keys_.end() && found->second >= time) return true;
  for (const std::size_t size : prefix_sizes_) {
    if (size > key.size()) break;
    const auto found = patterns_.find(key.substr(0, size));
    if (found == patterns_.end()) continue;
    const re2::StringPiece tail(key.data() + size, key.size() - size);
    for (const auto& [text, rest] : found->second) {
      if (rest.time >= time && (!rest.expression || re2::RE2::FullMatch(tail, *rest.expression))) return true;
    }
  }
  return false;
}

}  // namespace freshet::model
