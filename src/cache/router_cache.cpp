#include "cache/router_cache.h"

#include <algorithm>

#include <utility>
#include "base/error.h"

#include "base/log.h"

namespace freshet::cache {

void RouterCache::replace(RouteSources sources, Asks asks) {
  thread_ = {};
  sources_ = std::move(sources);
  schema_.reset();
  if (std::unique_ptr<db::Source> source; asks == Asks::now) read_schema(source, {});
  std::shared_ptr<const rules::Router> first = build();
  publish(!first->is_complete() && read_manifest() ? build() : std::move(first));
  thread_ = std::jthread([this](const std::stop_token& stop) { follow(stop); });
}

void RouterCache::doubt() const {
  const std::lock_guard lock(mutex_);
  in_doubt_ = true;
  doubted_.notify_one();
}

bool RouterCache::rest(Duration longest, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  doubted_.wait_for(lock, stop, longest, [this] { return in_doubt_; });
  in_doubt_ = false;
  return !stop.stop_requested();
}

void RouterCache::follow(const std::stop_token& stop) {
  constexpr Duration kPauseWithoutSchema = Millis(200);
  constexpr Duration kShortestPause = std::chrono::seconds(1);
  constexpr int kRestAfterReading = 50;
  std::unique_ptr<db::Source> source;
  for (Duration pause = schema_ ? kShortestPause : Duration(); rest(pause, stop);) {
    if (!router()->is_complete() && read_manifest()) publish(build());
    const Instant began = now();
    const bool was_open = source != nullptr;
    if (read_schema(source, stop)) publish(build());
    const Duration earned = source && was_open ? kRestAfterReading * (now() - began) : Duration();
    pause = schema_ ? std::clamp(earned, kShortestPause, 10 * kShortestPause) : kPauseWithoutSchema;
  }
}

bool RouterCache::read_schema(std::unique_ptr<db::Source>& source, const std::stop_token& stop) {
  try {
    if (!source) source = sources_.open_source(stop);
    std::shared_ptr<const db::Schema> schema = source->schema();
    if (schema_ && *schema_ == *schema) return false;
    schema_ = std::move(schema);
    return true;
  } catch (const Error& error) {
    log::debug("cannot read the schema for the gateway: {}", error.what());
    source.reset();
    return false;
  }
}

bool RouterCache::read_manifest() {
  try {
    const std::string text = sources_.read_manifest();
    model::Manifest manifest = text.empty() ? model::Manifest() : model::Manifest::decode(text);
    for (const auto& [definition, shapes] : manifest.shapes) {
      for (const std::string& shape : shapes.placeholders) model::compile_expression(shape);
    }
    return std::exchange(manifest_, manifest) != manifest;
  } catch (const Error& error) {
    log::debug("cannot read the leader's rules for the gateway: {}", error.what());
    return false;
  }
}

std::shared_ptr<const rules::Router> RouterCache::build() const {
  const rules::Router::Sources known{schema_.get(), router().get(), manifest_ ? &*manifest_ : nullptr};
  return std::make_shared<const rules::Router>(*sources_.rules, known, sources_.dialect);
}

void RouterCache::publish(std::shared_ptr<const rules::Router> router) {
  const std::lock_guard lock(mutex_);
  router_.swap(router);
  rules_ = sources_.rules;
  ++version_;
}

}  // namespace freshet::cache
