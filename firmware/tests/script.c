#include "script.h"

#include <assert.h>
#include <string.h>

#include "detector/unit.h"
#include "fake_board.h"
#include "fake_tagger.h"

/* A step is its kind, and then a word. */
#define STEP_BYTES 5

enum step { CLICKS, TICKS, MILLISECONDS, FIFO_WORD, COUNT, DATAGRAM, FAULTS, SEND_BYTES, KINDS };

static struct unit unit;
static uint64_t clicks;

static void take(enum step step, uint32_t word)
{
    switch (step) {
    case CLICKS:
        for (uint32_t left = word >> 8 & 0x1fff; left != 0; left--, clicks++) {
            fake_tagger_wait(word >> 21 << (word >> 4 & 15));
            fake_tagger_click((uint8_t)(word % 15 + 1));
        }
        break;
    case TICKS:
        fake_tagger_wait((uint64_t)(word >> 5) << (word & 31) >> 6);
        break;
    case MILLISECONDS:
        fake_board.now_ms += word >> (word & 31);
        break;
    case FIFO_WORD:
        clicks += fake_tagger_push(word);
        break;
    case COUNT:
        fake_tagger.counts[word % DETECTORS] += word >> (word >> 2 & 31);
        break;
    case DATAGRAM:
        /* Zero is the node's echo, so near misses are near zero. */
        for (int index = 0; index < 4; index++) {
            fake_board.reply[index] = (uint8_t)((uint8_t)"DU\1\1"[index] ^ word >> 8 * index);
        }
        fake_board.reply_bytes = (word >> 29 ^ 6) % (sizeof fake_board.reply + 1);
        break;
    case FAULTS:
        fake_board.is_open = word & 1;
        fake_board.refuses = word & 2;
        fake_board.breaks = word & 4;
        fake_tagger.absent = (word & 0x38) == 0x38;
        break;
    default:
        fake_board.send_bytes = word >> (word & 31);
    }
}

static void poll_and_check(void)
{
    const struct fake_board before = fake_board;
    const uint8_t *echo = before.reply, *report = fake_board.report;
    bool is_echo = before.reply_bytes == 6 && memcmp(echo, "DU\1", 3) == 0 && (echo[3] & 1);

    unit_poll(&unit);
    assert(!fake_board.is_garbled && fake_board.feedings == before.feedings + 1);
    assert(fake_board.events <= clicks && fake_board.time_ps <= INT64_MAX);
    assert(fake_board.time_ps >= before.time_ps || fake_board.connections != before.connections);
    assert(fake_board.latch == (before.is_open || (before.latch && !is_echo)));
    if (fake_board.reports != 0) {
        assert(memcmp(report, "DU\1", 3) == 0 && report[3] < 8 && (report[4] | report[5]) < 16);
        assert((report[3] & 1) == fake_board.latch);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *script, size_t length)
{
    static const struct unit_config config = {
        .limits = {.max_rate_hz = 4000000, .max_silence_ms = 3000, .max_imbalance = 20,
                   .max_double_percent = 9, .hold_ms = 500},
    };

    fake_board = (struct fake_board){.now_ms = UINT32_MAX - 999, .send_bytes = STREAM_BYTES};
    fake_tagger = (struct fake_tagger){0};
    clicks = 0;
    unit_start(&unit, &config);
    for (; length >= STEP_BYTES; script += STEP_BYTES, length -= STEP_BYTES) {
        uint32_t word;

        memcpy(&word, script + 1, sizeof word);
        take((enum step)(script[0] % KINDS), word);
        for (int polls = script[0] / KINDS % 10; polls > 0; polls--) {
            poll_and_check();
        }
    }
    return 0;
}
