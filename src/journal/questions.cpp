#include "journal/questions.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "model/guard.h"

namespace freshet::journal {
namespace {

using namespace std::chrono_literals;
using Json = nlohmann::json;

constexpr std::string_view kQuestionList = "questions";
constexpr std::string_view kRecall = "recall";
constexpr std::string_view kSummarize = "summarize";
constexpr std::string_view kPurged = "purged";
constexpr std::string_view kFailureNote = "failure";

constexpr Duration kListenEvery = 200ms;
constexpr Millis kAnswerWithin = 2s;

std::string answer_note(const Json& question) {
  return "answer:" + digest(question.at("id").get<std::string>());
}

// Keys are bytes, and JSON has only text.
Json encode(const Topic& topic) {
  Json json{{"rules", Json::array()}, {"keys", Json::array()}, {"shapes", topic.shapes}};
  for (const std::string& rule : topic.rules) json["rules"].push_back(hex(rule));
  for (const std::string& key : topic.keys) json["keys"].push_back(hex(key));
  return json;
}

std::string bytes_in(const Json& digits) {
  return unhex(digits.get<std::string>());
}

Topic topic_in(const Json& json) {
  Topic topic{.shapes = json.at("shapes")};
  for (const Json& rule : json.at("rules")) topic.rules.insert(bytes_in(rule));
  for (const Json& key : json.at("keys")) topic.keys.insert(bytes_in(key));
  return topic;
}

Json encode(const PurgeNews& news) {
  Json json{{"id", news.id}, {"purges", Json::array()}, {"progress", news.progress}, {"is_done", news.is_done}};
  for (const auto& [key, pattern] : news.purges)
    json["purges"].push_back(Json::array({hex(key), hex(pattern.prefix), hex(pattern.rest)}));
  return json;
}

PurgeNews news_in(const Json& json) {
  PurgeNews news{
      .id = digest(json.at("id").get<std::string>()), .progress = json.at("progress"), .is_done = json.at("is_done")};
  for (const Json& purge : json.at("purges")) {
    const model::KeyPattern pattern{bytes_in(purge.at(1)), bytes_in(purge.at(2))};
    model::compile_expression(pattern.rest);
    news.purges.insert({bytes_in(purge.at(0)), pattern});
  }
  return news;
}

}  // namespace

Answerer::Answerer(Journal& journal, const redis::Endpoint& endpoint, std::string_view name)
    : journal_(journal),
      questions_(endpoint, name, kQuestionList),
      notes_(endpoint, name),
      thread_([this](const std::stop_token& stop) { serve(stop); }) {}

void Answerer::serve(const std::stop_token& stop) {
  // Whoever asks for more has given up by the time that their turn would come.
  constexpr std::size_t kMostAtOnce = 100;
  while (sleep_unless_stopped(kListenEvery, stop)) {
    try {
      const auto [role, failure] = journal_.follower_state();
      if (!failure.empty()) notes_.put(kFailureNote, failure, 1s);
      if (role != follower::Role::leader) continue;
      const std::vector<model::Request> requests = questions_.take();
      for (const model::Request& request : std::span(requests).last(std::min(requests.size(), kMostAtOnce)))
        take(request);
    } catch (const Error& error) {
      log::debug("cannot answer other processes: {}", error.what());
    }
  }
}

void Answerer::take(const model::Request& request) try {
  const Json question = Json::parse(request.argument);
  const auto answer = [&](const Json& json) { notes_.put(answer_note(question), json.dump(), kAnswerWithin); };
  if (request.kind == kRecall) answer(recall(journal_, topic_in(question)));
  if (request.kind == kSummarize) answer(summarize(journal_, question.at("functions")));
  if (request.kind == kPurged) journal_.purges().hear(news_in(question));
} catch (const std::exception& error) {
  log::debug("passing over a question: {}", error.what());
}

Asker::Asker(const redis::Endpoint& endpoint, std::string_view name, const Journal* own)
    : own_(own), questions_(endpoint, name, kQuestionList), notes_(endpoint, name) {}

template <class Answer>
Answer Asker::ask(std::string_view kind, Json question) {
  question["id"] = model::new_lease();
  try {
    questions_.send({std::string(kind), question.dump()});
    for (const Instant deadline = now() + kAnswerWithin; now() < deadline; std::this_thread::sleep_for(20ms)) {
      if (const std::string answer = notes_.get(answer_note(question)); !answer.empty())
        return Json::parse(answer).get<Answer>();
    }
  } catch (const std::exception& error) {
    throw Error(fmt::format("Only the leader remembers changes, and it cannot be asked: {}", error.what()));
  }
  throw Error("Only the leader remembers changes, and none has answered.");
}

History Asker::recall(const Topic& topic) {
  return leads() ? journal::recall(*own_, topic) : ask<History>(kRecall, encode(topic));
}

Activity Asker::summarize(const FunctionShapes& functions) {
  return leads() ? journal::summarize(*own_, functions) : ask<Activity>(kSummarize, {{"functions", functions}});
}

void Asker::tell(const PurgeNews& news) try {
  questions_.send({std::string(kPurged), encode(news).dump()});
} catch (const Error& error) {
  log::debug("the leader was not told of the purge: {}", error.what());
}

std::string Asker::why_no_leader() {
  std::string failure;
  try {
    failure = notes_.get(kFailureNote);
  } catch (const Error& error) {
    log::debug("cannot tell whether a follower is trying to lead: {}", error.what());
  }
  if (failure.empty()) return "no follower is running, so keys go stale. Start `freshet run`.";
  return "no follower leads, so keys go stale. One is running, and says: " + one_line(failure);
}

}  // namespace freshet::journal
