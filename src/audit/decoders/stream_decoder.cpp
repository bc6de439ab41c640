#include "audit/decoders/stream_decoder.h"

#include <fmt/core.h>

#include "base/log.h"
#include "base/text.h"

namespace freshet::audit {

std::string StreamDecoder::decode(std::string_view key, std::string_view value) {
  if (now() < refuses_until_) throw ConfigError(refusal_);
  Reply reply;
  try {
    if (!process_) start();
    reply = ask(key, value);
  } catch (const Stopped&) {
    process_.reset();
    throw;
  } catch (const FormatError& error) {
    const std::string breakdown = end(error.what());
    log::debug("on {}, the decoder {}", quoted(key), breakdown);
    breakdowns_.push_back(number_);
    while (breakdowns_.front() + kBreakdownWindow <= number_) breakdowns_.pop_front();
    if (breakdowns_.size() < kMostBreakdowns)
      throw FormatError(fmt::format("the decoder {}. --verbose shows more", error.what()));
    give_up(fmt::format("broke down on {} of {} keys or fewer. On {} it {}", kMostBreakdowns, kBreakdownWindow,
                        quoted(key), breakdown));
  }
  if (reply.ok) return std::move(reply.text);
  log::debug("the decoder cannot read {}: {}", quoted(key), quoted(reply.text));
  throw FormatError("the decoder cannot read the value. --verbose shows why");
}

void StreamDecoder::start() {
  constexpr std::size_t kLongestGreeting = 65'536;
  const Instant deadline = now() + options_.start_patience;
  process_.emplace(os::ProcessOptions{.arguments = options_.arguments}, options_.stop);
  try {
    // An application may print as it loads.
    while (process_->receive_line(kLongestGreeting, deadline) != "ready") {
    }
  } catch (const FormatError& error) {
    give_up(R"(cannot be run: before it printed "ready", it )" + end(error.what()));
  }
}

StreamDecoder::Reply StreamDecoder::ask(std::string_view key, std::string_view value) {
  constexpr std::size_t kLongestHeader = 64;
  constexpr const char* kGarbled = "printed something that is no reply";
  const Instant deadline = now() + options_.patience;
  const std::string number = std::to_string(++number_);
  process_->send(fmt::format("{} {} {}\n{}{}", number, key.size(), value.size(), key, value), deadline);
  const std::string header = process_->receive_line(kLongestHeader, deadline);
  // The number and the last line break keep a key from being judged by another's value, or by part of its own.
  const std::vector<std::string_view> words = split(header, ' ');
  if (words.size() != 3 || words[0] != number || !is_listed(words[1], "ok error")) throw FormatError(kGarbled);
  const std::optional<std::size_t> size = parse_integer<std::size_t>(words[2]);
  if (!size) throw FormatError(kGarbled);
  if (*size > options_.longest_reply) throw FormatError("printed over " + format_bytes(options_.longest_reply));
  Reply reply{words[1] == "ok", process_->receive(*size + 1, deadline)};
  if (reply.text.back() != '\n' || process_->has_unread()) throw FormatError(kGarbled);
  reply.text.pop_back();
  return reply;
}

std::string StreamDecoder::end(std::string_view what) {
  const std::string complaint = process_->last_complaint();
  process_.reset();
  return complaint.empty() ? std::string(what) : fmt::format("{}, and its stderr ends in: {}", what, complaint);
}

void StreamDecoder::give_up(std::string why) {
  refusal_ = std::move(why);
  refuses_until_ = now() + options_.rest;
  breakdowns_.clear();
  throw ConfigError(refusal_);
}

}  // namespace freshet::audit
