#include "analyses/common/tables/wire.h"

#include <sys/socket.h>

static bool has_bytes(enum tw_cell_type type)
{
    return type == TW_CELL_TEXT || type == TW_CELL_BLOB;
}

/* A real travels as its bits. */
void tw_sql_encode_cell(struct tw_cell cell, struct tw_buffer *out)
{
    tw_buffer_add_byte(out, (uint8_t)cell.type);
    if (has_bytes(cell.type))
        tw_buffer_add_sized(out, cell.text);
    else if (cell.type != TW_CELL_NULL)
        tw_buffer_add_signed(out, cell.integer);
}

struct tw_cell tw_sql_decode_cell(struct tw_decoder *in)
{
    struct tw_cell cell = { .type = tw_decode_below(in, TW_CELL_BLOB + 1) };

    if (has_bytes(cell.type))
        cell.text = tw_decode_sized(in);
    else if (cell.type != TW_CELL_NULL)
        cell.integer = tw_decode_signed(in);
    return cell;
}

/* A datagram of one byte, with room for one descriptor. */
struct parcel {
    struct msghdr message;
    struct iovec data;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static struct cmsghdr *wrap(struct parcel *parcel)
{
    *parcel = (struct parcel){ .message = { .msg_iov = &parcel->data,
                                            .msg_iovlen = 1,
                                            .msg_control = parcel->control,
                                            .msg_controllen = sizeof parcel->control },
                               .data = { &parcel->byte, 1 } };
    return CMSG_FIRSTHDR(&parcel->message);
}

bool tw_sql_send_file(int socket, int fd, struct tw_error *err)
{
    struct parcel parcel;
    struct cmsghdr *header = wrap(&parcel);

    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    header->cmsg_len = CMSG_LEN(sizeof fd);
    memcpy(CMSG_DATA(header), &fd, sizeof fd);
    return sendmsg(socket, &parcel.message, MSG_DONTWAIT | MSG_NOSIGNAL) == 1 ||
           tw_fail_errno(err, TW_ERR_IO, "cannot hand an index file to the query");
}

int tw_sql_receive_file(int socket, struct tw_error *err)
{
    struct parcel parcel;
    struct cmsghdr *header = wrap(&parcel);
    int fd = -1;

    if (recvmsg(socket, &parcel.message, MSG_DONTWAIT) == 1 && header->cmsg_type == SCM_RIGHTS)
        memcpy(&fd, CMSG_DATA(header), sizeof fd);
    else
        tw_error_set(err, TW_ERR_LIMIT, "the query needs more open files than the system allows");
    return fd;
}
