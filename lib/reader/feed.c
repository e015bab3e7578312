/* SPDX-License-Identifier: MIT */
#include "reader/feed.h"

/*
 * A session takes in a whole round at once, so reading ahead has to go as far. Past a few chunks it uses only those
 * that the round before has left unused, which adds nothing to the peak of memory.
 */
enum { CHUNKS_ALWAYS_AHEAD = 12, MOST_CHUNKS_AHEAD = 128, MOST_STREAMS_AHEAD = 64, MOST_PIECES_AHEAD = 16384 };

static void cut_more(struct job *job)
{
	struct feed *feed = (struct feed *)((char *)job - offsetof(struct feed, job));
	/* A source that cannot seek may wait for more, so what it has given goes out first. */
	const size_t enough = !feed->stream.source->read_at ? 1 : MOST_PIECES_AHEAD;

	do
		feed->status = stream_step(&feed->stream, &feed->cut, &feed->error);
	while (feed->status == PFA_OK && feed->cut.count < enough && !pieces_end_in_barrier(&feed->cut));
}

void feed_init(struct feed *feed, struct stream stream, struct chunk_pool *pool, size_t stream_count)
{
	*feed = (struct feed){.job.run = cut_more,
			      .stream = stream,
			      .error = LOCAL_ERROR,
			      .pool = pool,
			      .first_offset = stream.offset};
	/* Other sources run the host's code or can keep a thread waiting. */
	if (stream.source->read_at && workers_count(pool->context) > 0 && stream_count <= MOST_STREAMS_AHEAD) {
		feed->chunks_per_job = stream_count == 1 ? MOST_CHUNKS_PER_JOB : 2;
		feed->most_chunks_ahead = stream_count == 1 ? MOST_CHUNKS_AHEAD : 2;
	}
}

static bool has_ended(const struct feed *feed)
{
	return feed->status != PFA_OK && feed->status != PFA_AGAIN;
}

static void return_spare_chunks(struct feed *feed)
{
	while (feed->stream.spare_count > 0)
		chunk_release(feed->pool, feed->spare_chunks[--feed->stream.spare_count]);
}

/* False, with the feed ended, if memory ran out. */
static bool lend_spare_chunks(struct feed *feed, size_t count)
{
	feed->stream.spare_chunks = feed->spare_chunks;
	for (; feed->stream.spare_count < count; feed->stream.spare_count++) {
		if (!(feed->spare_chunks[feed->stream.spare_count] = chunk_take(feed->pool, feed->pool->capacity))) {
			feed->status = fail_memory(&feed->error);
			return false;
		}
	}
	return true;
}

static void discard_pieces(struct feed *feed, struct pieces *pieces, size_t first)
{
	for (size_t i = first; i < pieces->count; i++) {
		if (pieces->items[i].kind == PIECE_CHUNK_END)
			chunk_release(feed->pool, pieces->items[i].chunk);
	}
	pieces->count = 0;
}

/* Moves the pieces that were cut behind those that are ready. */
static void collect(struct feed *feed)
{
	struct pieces *ready = &feed->ready;

	return_spare_chunks(feed);
	if (feed->cut.count == 0)
		return;
	if (feed->taken > 0) {
		ready->count -= feed->taken;
		memmove(ready->items, ready->items + feed->taken, ready->count * sizeof *ready->items);
		feed->taken = 0;
	}
	if (!array_reserve(feed->pool->context, ready, ready->count + feed->cut.count)) {
		discard_pieces(feed, &feed->cut, 0);
		feed->status = fail_memory(&feed->error);
		return;
	}
	for (size_t i = 0; i < feed->cut.count; i++) {
		feed->chunks_ahead += feed->cut.items[i].kind == PIECE_CHUNK_END;
		ready->items[ready->count++] = feed->cut.items[i];
	}
	feed->awaits_barrier = pieces_end_in_barrier(&feed->cut);
	feed->cut.count = 0;
}

/*
 * In a forked child, the stream of a job that was running is half written. This leaves its decoder and its arrays
 * alone for good, and puts a stream that has read nothing in its place.
 */
static void abandon_stream(struct feed *feed)
{
	const struct stream *old = &feed->before_job;

	feed->job = (struct job){.run = cut_more};
	feed->cut = (struct pieces){0};
	feed->status = PFA_OK;
	feed->error = LOCAL_ERROR;
	feed->stream = (struct stream){old->source, old->environment,	old->index,
				       old->name,   feed->first_offset, .spare_count = old->spare_count};
	return_spare_chunks(feed);
}

/* A decoder's state cannot be copied, so the new stream takes all the steps of the old one again. */
static void repeat_steps(struct feed *feed)
{
	const struct stream *old = &feed->before_job;
	struct chunk *const last_chunks[] = {old->recorded.chunk, old->decompressed.chunk};

	while (feed->stream.steps < old->steps && feed->status == PFA_OK && lend_spare_chunks(feed, 1)) {
		feed->status = stream_step(&feed->stream, &feed->cut, &feed->error);
		discard_pieces(feed, &feed->cut, 0);
	}
	/* The pieces that are ready still lie in the old stream's chunks. */
	for (size_t i = 0; i < LENGTH_OF(last_chunks); i++) {
		if (last_chunks[i] &&
		    !array_append(NULL, &feed->cut, (struct piece){.kind = PIECE_CHUNK_END, .chunk = last_chunks[i]}))
			feed->status = fail_memory(&feed->error);
	}
}

void feed_pause(struct feed *feed)
{
	if (!feed->submitted)
		return;
	feed->submitted = false;
	if (!job_withdraw(feed->pool->context, &feed->job)) {
		abandon_stream(feed);
		repeat_steps(feed);
	}
	collect(feed);
}

static bool is_far_enough_ahead(const struct feed *feed)
{
	return feed->chunks_ahead >= feed->most_chunks_ahead ||
	       (feed->chunks_ahead >= CHUNKS_ALWAYS_AHEAD && feed->pool->unused_count < feed->chunks_per_job) ||
	       feed->ready.count - feed->taken >= MOST_PIECES_AHEAD;
}

void feed_run_ahead(struct feed *feed)
{
	if (feed->chunks_per_job == 0 || (feed->submitted && !job_is_done(&feed->job)))
		return;
	feed_pause(feed);
	if (feed->awaits_barrier || has_ended(feed) || feed->stream.environment->needs_update ||
	    is_far_enough_ahead(feed) || !lend_spare_chunks(feed, feed->chunks_per_job))
		return;
	feed->before_job = feed->stream;
	feed->submitted = true;
	job_submit_first(feed->pool->context, &feed->job);
}

pfa_status feed_next(struct feed *feed, struct piece *piece)
{
	if (feed->taken == feed->ready.count) {
		feed->awaits_barrier = false;
		feed_pause(feed);
	}
	if (feed->taken == feed->ready.count && !has_ended(feed) && lend_spare_chunks(feed, 1)) {
		cut_more(&feed->job);
		collect(feed);
	}
	if (feed->taken == feed->ready.count)
		return feed->status;
	*piece = feed->ready.items[feed->taken++];
	feed->chunks_ahead -= piece->kind == PIECE_CHUNK_END;
	return PFA_OK;
}

void feed_exit(struct feed *feed)
{
	if (feed->submitted && !job_withdraw(feed->pool->context, &feed->job)) {
		chunk_release(feed->pool, feed->before_job.recorded.chunk);
		chunk_release(feed->pool, feed->before_job.decompressed.chunk);
		abandon_stream(feed);
	}
	feed->submitted = false;
	return_spare_chunks(feed);
	discard_pieces(feed, &feed->cut, 0);
	discard_pieces(feed, &feed->ready, feed->taken);
	stream_exit(&feed->stream, feed->pool);
	free(feed->cut.items);
	free(feed->ready.items);
	feed->cut = feed->ready = (struct pieces){0};
	feed->taken = 0;
}
