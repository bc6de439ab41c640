#include "mysql/client/host_survey.h"

#include "mysql/client/connection.h"
#include "mysql/client/syntax.h"

namespace freshet::mysql {

db::HostSurvey survey_hosts(const std::string& url, const std::stop_token& stop) {
  return {Url::parse(url).size(), [url, stop](std::size_t host, Instant opened_by) -> db::AskHost {
            const auto connection = std::make_shared<Connection>(
                ConnectOptions{.url = url, .deadline = opened_by, .stop = stop, .replica = true, .host = host});
            const std::string server = connection->query("select " + std::string(kServerIdentity)).text(0, 0);
            return db::ask_over(connection, server);
          }};
}

}  // namespace freshet::mysql
