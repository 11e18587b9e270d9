// What a program tells the one that started it, so that nobody reads prose for it. That one passes
// a SOCK_SEQPACKET socket, whose number is in GREENROOM_NOTICES. Each packet is a kind, a space and
// a text, which may hold any bytes. The Python package and the deploy script read them too.
#pragma once

#include <string_view>

namespace greenroom {

inline constexpr const char* kNoticesVariable = "GREENROOM_NOTICES";

inline constexpr std::string_view kErrorNotice = "error ";      // Why the program ends.
inline constexpr std::string_view kWarningNotice = "warning ";  // From a role's log.
inline constexpr std::string_view kRunNotice = "run ";  // The folder that `train` has taken.

// Keeps the socket from this program's own children, and sends it the log's warnings if asked to.
// Comes before any thread starts.
void TakeNoticeSocket(bool with_warnings);

// Gives it back, for the program that this one is about to become.
void PassOnNoticeSocket();

// Never waits. Returns false if nobody listens, or the listener has fallen far behind.
bool SendNotice(std::string_view kind, std::string_view text);

}  // namespace greenroom
