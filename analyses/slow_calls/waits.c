#include "analyses/slow_calls/waits.h"

#include <ctype.h>

#include "base/macros.h"

enum { MOST_BYTES = 256 };

/* Each is sought in a name's words, so that "idle" does not match "bridle". */
static const char *const for_work[] = {
    " idle ",
    " poll ",
    " ppoll ",
    " epoll ",
    " select ",
    " pselect ",
    " accept ",
    " kevent ",
    " pause ",
    " sigwait ",
    " sigsuspend ",
    " sigtimedwait ",
    " park ",
    " dequeue ",
    " get message ",
    " for work ",
    " next job ",
    " next task ",
    " get job ",
    " get task ",
    " get work ",
    " queue get ",
    " queue pop ",
    " queue take ",
    " cond wait ",
    " cond timedwait ",
    " condition variable ",
    " wait for event ",
    " wait for events ",
    " getchar ",
    " readline ",
};
static const char *const for_anything[] = {
    " wait ",        " waits ",    " waiting ", " waitpid ",   " waitid ", " timedwait ",
    " await ",       " sleep ",    " usleep ",  " nanosleep ", " msleep ", " join ",
    " synchronize ", " barrier ",  " futex ",   " schedule ",  " yield ",  " recv ",
    " recvmsg ",     " recvfrom ", " receive ", " nccl ",      " rccl ",
};

/* "MessagePump::WaitForWork()" becomes " message pump wait for work ". */
static void split_words(struct tw_str name, char *words)
{
    size_t size = 0;

    words[size++] = ' ';
    for (size_t i = 0; i < TW_MIN(name.size, MOST_BYTES); i++) {
        const unsigned char c = (unsigned char)name.data[i];
        const bool starts_word = i && isupper(c) && islower((unsigned char)name.data[i - 1]);

        if ((starts_word || !isalpha(c)) && words[size - 1] != ' ')
            words[size++] = ' ';
        if (isalpha(c))
            words[size++] = (char)tolower(c);
    }
    memcpy(words + size, " ", 2);
}

static bool has_any(struct tw_str name, const char *const *phrases, size_t count)
{
    char words[2 * MOST_BYTES + 3];

    split_words(name, words);
    for (size_t i = 0; i < count; i++) {
        if (strstr(words, phrases[i]))
            return true;
    }
    return false;
}

bool tw_name_awaits_work(struct tw_str name)
{
    return has_any(name, for_work, TW_ARRAY_LEN(for_work));
}

bool tw_name_waits(struct tw_str name)
{
    return tw_name_awaits_work(name) || has_any(name, for_anything, TW_ARRAY_LEN(for_anything));
}
