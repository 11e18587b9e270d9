// Linked into every program that is built with AddressSanitizer.

// Abseil's headers poison a hash table's free slots, and its prebuilt library fills them without
// taking the poison off.
extern "C" const char* __asan_default_options() { return "allow_user_poisoning=0"; }

extern "C" const char* __ubsan_default_options() { return "print_stacktrace=1"; }

// The OpenMP runtime that oneDNN loads never frees a block that it takes as it starts.
extern "C" const char* __lsan_default_suppressions() { return "leak:___kmp_allocate_align"; }
