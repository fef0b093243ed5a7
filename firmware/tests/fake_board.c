#include "fake_board.h"

struct fake_board fake_board;
static struct fake_board *const self = &fake_board;

uint32_t board_now_ms(void)
{
    return self->now_ms;
}

uint64_t board_random(void)
{
    return ++self->random;
}

void board_feed_watchdog(void)
{
    self->feedings++;
}

bool board_was_opened(void)
{
    return self->is_open;
}

bool board_tamper_latch(void)
{
    return self->latch;
}

void board_set_tamper_latch(bool latched)
{
    self->latch = latched;
}

bool board_stream_connect(void)
{
    self->is_garbled |= self->connected;
    self->connected = !self->refuses;
    self->connections += self->connected;
    self->unit_bytes = 0;
    self->records_due = 0;
    self->time_ps = self->connected ? 0 : self->time_ps;
    self->has_header = false;
    return self->connected;
}

void board_stream_close(void)
{
    self->connected = false;
}

static uint64_t number(size_t from, size_t to)
{
    uint64_t value = 0;

    while (to > from) {
        value = value << 8 | self->unit[--to];
    }
    return value;
}

static void decode_head(void)
{
    uint64_t kind = number(0, 2), value = number(4, 12);

    if (kind == 0x5441) {
        self->has_header = true;
        self->epoch = value;
    } else if (kind == 0x4754) {
        self->records_due = (uint32_t)number(2, 4);
        self->time_ps = value;
    } else if (kind == 0x534c) {
        self->lost_events += value;
        self->uncounted_losses += value == 0;
    } else {
        self->is_garbled = true;
    }
    self->is_garbled |= !self->has_header;
}

static void decode(uint8_t byte)
{
    self->bytes++;
    self->unit[self->unit_bytes++] = byte;
    if (self->records_due != 0 && self->unit_bytes == 4) {
        self->time_ps += number(0, 4) >> 4;
        self->digest = digest_event(self->digest, self->time_ps, self->unit[0] & 15);
        self->events++;
        self->records_due--;
        self->unit_bytes = 0;
    } else if (self->unit_bytes == 12) {
        decode_head();
        self->unit_bytes = 0;
    }
}

int board_stream_send(const uint8_t *bytes, size_t length)
{
    size_t taken = length < self->send_bytes ? length : self->send_bytes;

    self->is_garbled |= !self->connected;
    if (self->breaks) {
        return -1;
    }
    for (size_t index = 0; index < taken; index++) {
        decode(bytes[index]);
    }
    return (int)taken;
}

void board_report_send(const uint8_t *bytes, size_t length)
{
    self->is_garbled |= length != sizeof self->report;
    for (size_t index = 0; index < sizeof self->report; index++) {
        self->report[index] = bytes[index];
    }
    self->reports++;
}

size_t board_report_receive(uint8_t *bytes, size_t capacity)
{
    size_t length = self->reply_bytes < capacity ? self->reply_bytes : capacity;

    for (size_t index = 0; index < length; index++) {
        bytes[index] = self->reply[index];
    }
    self->reply_bytes = 0;
    return length;
}
