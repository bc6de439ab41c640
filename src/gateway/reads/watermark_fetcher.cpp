#include "gateway/reads/watermark_fetcher.h"

#include "base/log.h"
#include "redis/store/commands.h"

namespace freshet::gateway {

WatermarkFetcher::SharedEvidence WatermarkFetcher::ask(const std::shared_ptr<UpstreamConnection>& link,
                                                       const redis::Node& node, Duration tolerance) {
  if (!asked_.contains(node.host)) std::erase_if(asked_, [](const auto& entry) { return entry.second.link.expired(); });
  Asked& asked = asked_[node.host];
  if (asked.link.lock() == link && (asked.batch == link->batch() || now() < asked.time + tolerance))
    return asked.evidence;
  asked = {link, link->batch(), now(), std::make_shared<model::Evidence>()};

  redis::Pipeline pipeline;
  pipeline.begin(lacks_manifest_ ? 3 : 2);
  pipeline.argument("MGET");
  pipeline.argument(redis::watermark_key(name_, node));
  if (lacks_manifest_) pipeline.argument(redis::manifest_key(name_, node));
  link->ask(pipeline.add({"TIME"}), [this, id = node.id, home = node.home, evidence = asked.evidence](
                                        std::span<redis::Reply> replies) { *evidence = take(id, home, replies); });
  return asked.evidence;
}

model::Evidence WatermarkFetcher::take(const std::string& node, std::uint16_t home, std::span<redis::Reply> replies) {
  std::vector<redis::Reply>& found = replies[0].elements;
  if (!node.empty()) {
    const std::string_view watermark = found.empty() ? std::string_view() : found[0].text;
    primaries_.endpoint().topology->note_watermark(node, home, watermark, is_about_slot(replies[0]));
  }
  model::Evidence evidence;
  try {
    if (found.size() > 1) manifest_ = std::move(found[1].text);
    evidence = watermarks_.weigh({found.empty() ? "" : found[0].text, redis::time_in(replies[1]), node});
  } catch (const Error& error) {
    log::debug("the gateway has no watermark to go by: {}", error.what());
  }
  lacks_manifest_ = !evidence.parsed;
  if (evidence.parsed && evidence.parsed->definitions != definitions_) {
    if (definitions_ && *definitions_ != *evidence.parsed->definitions) on_new_rules_();
    definitions_ = evidence.parsed->definitions;
  }
  return evidence;
}

}  // namespace freshet::gateway
