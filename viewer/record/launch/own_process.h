#pragma once

#include <initializer_list>
#include <utility>

#include "support/descriptor.h"

// What the processes of `record` do to themselves, so that the program's caller notices them as little as possible.
namespace heapscope::record {

// Releases standard streams. Otherwise the program's readers would see no end of file, and its writers no broken pipe,
// until this process ends.
void let_go_of(std::initializer_list<int> streams);

// Likewise for whatever else the program was given. The descriptors that this program opens all close on exec.
void close_inherited_descriptors();

// For a fork of this program: closes all but these and the standard streams.
void close_descriptors_but(std::initializer_list<int> kept);

// Keeps our descriptors from getting the number of a closed standard stream. The program still finds the stream closed.
void reserve_streams();

// The two ends of a channel for messages between this process and a fork of it. Throws Error.
std::pair<Descriptor, Descriptor> open_channel();

// As fork, but throws Error.
int fork_or_throw();

// Comes before the recorder starts any thread.
void prepare_recorder_process();

}  // namespace heapscope::record
