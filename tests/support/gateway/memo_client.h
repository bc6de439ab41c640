#pragma once

#include <functional>

#include "support/gateway/raw_client.h"

namespace freshet::support {

inline const std::string kMemo = "[memo]\n";

/// Calls cached functions through a gateway, as the clients do. Throws Error for an error reply.
class MemoClient : public RawClient {
 public:
  using RawClient::RawClient;

  struct Answer {
    std::string kind;  ///< "hit", "lease" or "wait".
    std::string text;
  };

  /// `words` are the name and its options.
  Answer memo(Keys words) {
    words.insert(words.begin(), "FRESHET.MEMO");
    const redis::Reply reply = ask(words);
    return {reply.elements.at(0).text, reply.elements.at(1).text};
  }

  std::string lease(const Keys& words) {
    const Answer answer = memo(words);
    if (answer.kind != "lease") throw Error("got no lease, but a " + answer.kind);
    return answer.text;
  }

  /// `query` is the SQL and its parameters. Returns "tracked", or why not.
  std::string reads(const std::string& token, Keys query) {
    query.insert(query.begin(), {"FRESHET.READS", token});
    return ask(query).elements.back().text;
  }

  bool store(const std::string& token, const std::string& value) {
    return ask({"FRESHET.STORE", token, value}).integer == 1;
  }

  struct Result {
    std::string value;
    bool is_hit = false;
  };

  /// A function that runs `queries` by `run`, which is given each one's place. While another caller computes it, it
  /// runs uncached.
  Result call(const Keys& words, const std::vector<Keys>& queries, const std::function<std::string(std::size_t)>& run) {
    const Answer answer = memo(words);
    if (answer.kind == "hit") return {answer.text, true};
    std::string value;
    for (std::size_t place = 0; place < queries.size(); ++place) {
      if (answer.kind == "lease") reads(answer.text, queries[place]);
      value += (place == 0 ? "" : ";") + run(place);
    }
    if (answer.kind == "lease") store(answer.text, value);
    return {value};
  }

 private:
  redis::Reply ask(const Keys& command) {
    send(command);
    redis::Reply reply = receive_reply();
    if (reply.type == redis::Reply::Type::error) throw Error(reply.text);
    return reply;
  }
};

}  // namespace freshet::support
