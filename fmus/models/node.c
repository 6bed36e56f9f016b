/* A CAN node by FMI-LS-BUS, for a little-endian machine. It sends a count in each period, and answers requests. */
#include <string.h>

#include "node.h"

enum { TRANSMIT = 0x10, CONFIRM = 0x20, ARBITRATION_LOST = 0x30, BUS_ERROR = 0x31, CONFIGURATION = 0x40 };
enum { BAUD_RATE = 1, ARBITRATION_BEHAVIOUR = 4 };
enum { REQUEST = 0x7E0, ANSWER = 0x7E8 };

static void queue(Variables *v, uint32_t code, const void *arguments, uint32_t size) {
    uint32_t head[] = {code, 8 + size};
    if (v->pending.size + head[1] >= sizeof v->pending.bytes) return;
    memcpy(v->pending.bytes + v->pending.size, head, 8);
    memcpy(v->pending.bytes + v->pending.size + 8, arguments, size);
    v->pending.size += head[1];
}

static void transmit(Variables *v, uint32_t id, uint8_t byte) {
    uint8_t arguments[] = {id & 0xFF, id >> 8, 0, 0, false, false, 1, 0, byte};
    queue(v, TRANSMIT, arguments, sizeof arguments);
}

static void initialise(Variables *v) {
    uint8_t rate[5] = {BAUD_RATE}, behaviour[] = {ARBITRATION_BEHAVIOUR, v->single_shot ? 2 : 1};
    memcpy(rate + 1, &v->bitrate, 4);
    v->pending.size = 0;
    queue(v, CONFIGURATION, rate, sizeof rate);
    queue(v, CONFIGURATION, behaviour, sizeof behaviour);
}

static void evaluate(Variables *v) {
    v->Tx_Clock = v->pending.size > 0;
    v->Tx_Data = v->pending;
}

static void receive(Variables *v) {
    uint32_t head[3] = {0};
    for (size_t at = 0; at + sizeof head <= v->Rx_Data.size; at += head[1]) {
        memcpy(head, v->Rx_Data.bytes + at, sizeof head);
        v->received += head[0] == TRANSMIT;
        v->confirmed += head[0] == CONFIRM && v->BusNotifications;
        v->lost += head[0] == ARBITRATION_LOST;
        v->errors += head[0] == BUS_ERROR;
        if (head[0] == TRANSMIT && head[2] == REQUEST && head[1] > 16) transmit(v, ANSWER, v->Rx_Data.bytes[at + 16] + 1);
        if (head[1] == 0) break;
    }
}

static void update(Variables *v, Event *event) {
    v->pending.size = 0;
    if (v->Rx_Clock) receive(v);
    if (v->time >= v->sent * v->period - INSTANT) transmit(v, v->id, v->sent++);
    event->again = v->pending.size > 0;
    event->next_time = v->sent * v->period;
}

const Behaviour behaviour = {.initialise = initialise, .evaluate = evaluate, .update = update};
