#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <optional>
#include <string>
#include <string_view>

#include "support/descriptor.h"

// How `mark` and `snapshot` reach a recorder. It has an abstract socket for each process, whose name ends in random
// letters, so that nobody can take the name first. Anyone can list such names, connect, or offer a similar name, so
// each side asks the kernel who the other is.
//
//   request:  a RequestKind | the name
//   reply:    kDone | the name | 0 | the trace's path      or      kRefused | why
namespace heapscope::record {

enum class RequestKind : char { kMark = 'm', kSnapshot = 's' };
inline constexpr char kDone = '+', kRefused = '-';
inline constexpr size_t kLongestMarkName = 1024, kLongestControlMessage = 8192;

// What the names of the sockets for this process start with, in any pid namespace. Nothing if it does not run.
std::optional<std::string> control_prefix(int pid);

socklen_t fill_abstract_address(sockaddr_un& address, std::string_view name);

// Whether the other end is root, our own user, or the user that this process runs as.
bool peer_is_trusted(const Descriptor& socket, int pid);

}  // namespace heapscope::record
