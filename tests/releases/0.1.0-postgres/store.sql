--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: account_flows; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.account_flows (
    account text NOT NULL COLLATE pg_catalog."C",
    state bytea NOT NULL,
    sealed bytea NOT NULL,
    expires bigint NOT NULL
);


--
-- Name: accounts; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.accounts (
    id text NOT NULL COLLATE pg_catalog."C",
    server text NOT NULL COLLATE pg_catalog."C",
    person text NOT NULL COLLATE pg_catalog."C",
    scopes text NOT NULL COLLATE pg_catalog."C",
    wanted text NOT NULL COLLATE pg_catalog."C",
    step_ups bigint NOT NULL,
    connected bigint NOT NULL,
    version bigint NOT NULL,
    leased_until bigint NOT NULL,
    tokens bytea NOT NULL
);


--
-- Name: archives; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.archives (
    size bigint NOT NULL,
    cleared bigint NOT NULL
);


--
-- Name: blocks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.blocks (
    block bigint NOT NULL,
    earliest bigint NOT NULL,
    latest bigint NOT NULL,
    earliest_since bigint NOT NULL,
    latest_so_far bigint NOT NULL
);


--
-- Name: calls; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.calls (
    id text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    principal text NOT NULL COLLATE pg_catalog."C",
    run bigint NOT NULL,
    run_name text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    server text NOT NULL COLLATE pg_catalog."C",
    tool text NOT NULL COLLATE pg_catalog."C",
    definition bytea,
    rules text NOT NULL COLLATE pg_catalog."C",
    created bigint NOT NULL,
    updated bigint NOT NULL,
    first_record bigint NOT NULL,
    arguments_record bigint NOT NULL,
    arguments_digest bytea NOT NULL,
    last_record bigint NOT NULL,
    unfinished bigint NOT NULL,
    open bigint NOT NULL,
    task_until bigint,
    server_task bigint,
    lease text COLLATE pg_catalog."C",
    settled text COLLATE pg_catalog."C",
    policy text NOT NULL COLLATE pg_catalog."C",
    payload_mode bigint NOT NULL
);


--
-- Name: charges; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.charges (
    budget text NOT NULL COLLATE pg_catalog."C",
    owner text NOT NULL COLLATE pg_catalog."C",
    "time" bigint NOT NULL,
    total bigint NOT NULL
);


--
-- Name: checkpoints; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.checkpoints (
    size bigint NOT NULL,
    "time" bigint NOT NULL,
    note text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: cursors; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cursors (
    reader text NOT NULL COLLATE pg_catalog."C",
    next bigint NOT NULL
);


--
-- Name: erase_at_end; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.erase_at_end (
    call text NOT NULL COLLATE pg_catalog."C",
    actor text COLLATE pg_catalog."C"
);


--
-- Name: erased_repeats; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.erased_repeats (
    run bigint NOT NULL,
    server text NOT NULL COLLATE pg_catalog."C",
    tool text NOT NULL COLLATE pg_catalog."C",
    started bigint NOT NULL,
    bars_until bigint NOT NULL,
    expires bigint NOT NULL
);


--
-- Name: erasures; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.erasures (
    record bigint NOT NULL,
    scope text COLLATE pg_catalog."C"
);


--
-- Name: formats; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.formats (
    format bigint NOT NULL
);


--
-- Name: grants; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.grants (
    id bigint NOT NULL,
    principal text NOT NULL COLLATE pg_catalog."C",
    server text NOT NULL COLLATE pg_catalog."C",
    tool text NOT NULL COLLATE pg_catalog."C",
    definition bytea,
    rules text NOT NULL COLLATE pg_catalog."C",
    run bigint,
    expires bigint,
    actor text NOT NULL COLLATE pg_catalog."C",
    created bigint NOT NULL
);


--
-- Name: handles; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.handles (
    owner text NOT NULL COLLATE pg_catalog."C",
    value bytea NOT NULL,
    call text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: holds; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.holds (
    call text NOT NULL COLLATE pg_catalog."C",
    principal text NOT NULL COLLATE pg_catalog."C",
    asks text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    expires bigint
);


--
-- Name: idempotency; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.idempotency (
    name bytea NOT NULL,
    fingerprint bytea NOT NULL,
    call text NOT NULL COLLATE pg_catalog."C",
    expires bigint NOT NULL
);


--
-- Name: keys; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.keys (
    name text NOT NULL COLLATE pg_catalog."C",
    hash bytea NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    roles text NOT NULL COLLATE pg_catalog."C",
    person text COLLATE pg_catalog."C",
    require_run bigint NOT NULL,
    created bigint NOT NULL,
    revoked bigint
);


--
-- Name: labels; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.labels (
    owner text NOT NULL COLLATE pg_catalog."C",
    label text NOT NULL COLLATE pg_catalog."C",
    call text NOT NULL COLLATE pg_catalog."C",
    expires bigint NOT NULL
);


--
-- Name: latest_verification; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.latest_verification (
    result text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: leases; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.leases (
    id text NOT NULL COLLATE pg_catalog."C",
    since bigint NOT NULL,
    expires bigint NOT NULL
);


--
-- Name: oauth_clients; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.oauth_clients (
    id bytea NOT NULL,
    sealed bytea NOT NULL,
    expires bigint NOT NULL
);


--
-- Name: payloads; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.payloads (
    id bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    live bigint NOT NULL,
    sealed bytea NOT NULL
);


--
-- Name: pins; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.pins (
    server text NOT NULL COLLATE pg_catalog."C",
    tool text NOT NULL COLLATE pg_catalog."C",
    digest bytea NOT NULL,
    definition text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    seen bigint NOT NULL
);


--
-- Name: postings; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.postings (
    level bigint NOT NULL,
    unit bigint NOT NULL,
    first_term bigint NOT NULL,
    packed bytea NOT NULL
);


--
-- Name: principals; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.principals (
    id text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    subject bytea NOT NULL,
    expires bigint NOT NULL,
    mapping text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: records; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.records (
    seq bigint NOT NULL,
    "time" bigint NOT NULL,
    line text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: repeats; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.repeats (
    run bigint NOT NULL,
    fingerprint bytea NOT NULL,
    call text NOT NULL COLLATE pg_catalog."C",
    started bigint NOT NULL,
    once_until bigint NOT NULL
);


--
-- Name: runs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.runs (
    id bigint NOT NULL,
    principal text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    created bigint NOT NULL,
    last_call bigint NOT NULL,
    ended bigint
);


--
-- Name: sessions; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.sessions (
    id text NOT NULL COLLATE pg_catalog."C",
    principal text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    used bigint NOT NULL
);


--
-- Name: settings; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.settings (
    name text NOT NULL COLLATE pg_catalog."C",
    value bytea NOT NULL
);


--
-- Name: sign_in_links; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.sign_in_links (
    id bytea NOT NULL,
    principal text NOT NULL COLLATE pg_catalog."C",
    expires bigint NOT NULL
);


--
-- Name: sign_ins; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.sign_ins (
    id bytea NOT NULL,
    principal text NOT NULL COLLATE pg_catalog."C",
    key bytea,
    expires bigint NOT NULL
);


--
-- Name: signing_keys; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.signing_keys (
    generation bigint NOT NULL,
    origin text NOT NULL COLLATE pg_catalog."C",
    seed bytea NOT NULL
);


--
-- Name: statistics; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.statistics (
    span bigint NOT NULL,
    start bigint NOT NULL,
    measure text NOT NULL COLLATE pg_catalog."C",
    total bigint NOT NULL
);


--
-- Name: statistics_calls; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.statistics_calls (
    call text NOT NULL COLLATE pg_catalog."C",
    held bigint NOT NULL,
    since bigint NOT NULL
);


--
-- Name: statistics_cursor; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.statistics_cursor (
    next bigint NOT NULL
);


--
-- Name: stops; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.stops (
    target text NOT NULL COLLATE pg_catalog."C",
    actor text NOT NULL COLLATE pg_catalog."C",
    "time" bigint NOT NULL
);


--
-- Name: tallies; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tallies (
    run bigint NOT NULL,
    tool text NOT NULL COLLATE pg_catalog."C",
    started bigint DEFAULT 0 NOT NULL,
    completed bigint DEFAULT 0 NOT NULL,
    failed bigint DEFAULT 0 NOT NULL,
    last_started bigint DEFAULT 0 NOT NULL,
    last_completed bigint DEFAULT 0 NOT NULL,
    last_failed bigint DEFAULT 0 NOT NULL
);


--
-- Name: tool_uses; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tool_uses (
    id bytea NOT NULL,
    run text NOT NULL COLLATE pg_catalog."C",
    expires bigint NOT NULL
);


--
-- Name: tree_nodes; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tree_nodes (
    level bigint NOT NULL,
    "position" bigint NOT NULL,
    hash bytea NOT NULL
);


--
-- Name: votes; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.votes (
    call text NOT NULL COLLATE pg_catalog."C",
    person bytea,
    actor text NOT NULL COLLATE pg_catalog."C",
    rules text NOT NULL COLLATE pg_catalog."C",
    granted text COLLATE pg_catalog."C",
    "time" bigint NOT NULL
);


--
-- Name: working_copies; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.working_copies (
    record bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    call text NOT NULL COLLATE pg_catalog."C",
    sealed bytea NOT NULL
);


--
-- Data for Name: account_flows; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.account_flows (account, state, sealed, expires) FROM stdin;
\.


--
-- Data for Name: accounts; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.accounts (id, server, person, scopes, wanted, step_ups, connected, version, leased_until, tokens) FROM stdin;
\.


--
-- Data for Name: archives; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.archives (size, cleared) FROM stdin;
\.


--
-- Data for Name: blocks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.blocks (block, earliest, latest, earliest_since, latest_so_far) FROM stdin;
\.


--
-- Data for Name: calls; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.calls (id, state, principal, run, run_name, kind, server, tool, definition, rules, created, updated, first_record, arguments_record, arguments_digest, last_record, unfinished, open, task_until, server_task, lease, settled, policy, payload_mode) FROM stdin;
1k3sqtstcqysmw0fwckx14xwx9	completed	key:ci	9	job	tool	pay	echo	\\x5fc570d2fdda5c1b9bffafc8becc9e59a976a451e1bf9be342ce9a3464122674	["default"]	1798586100429	1798586100444	9	9	\\xc370f3f7e7c98794d781a0200b7d6be018519fee127f9ed1f9e59d1a79c0f604	10	0	0	\N	\N	07192152669f87eb	\N	e37742613361af96	0
1k3sqtstwn23px1ywkrfg8vgvp	completed	key:ci	9	job	tool	pay	echo	\\x5fc570d2fdda5c1b9bffafc8becc9e59a976a451e1bf9be342ce9a3464122674	["default"]	1798586100445	1798586100456	11	11	\\x437b04d52724a59b24df40c01c5dc5cf7713cfc5d3f1da32e02623de715fd704	12	0	0	\N	\N	07192152669f87eb	\N	e37742613361af96	0
1k3sqtsv7wvrdp78hxm8rh1011	unknown	key:ci	9	job	tool	pay	block	\\xb29c1e6fb02d0b762fa3539118539d617a28dad7cab537ea273a27b73de89c27	["default"]	1798586100457	1798586100629	13	13	\\x7169ade72e9668104ca1582137cb07dc2846326056f7e4398aff424df4d29650	16	0	0	\N	\N	07192152669f87eb	\N	e37742613361af96	0
1k3sqtt5r2n9ea0kmnghxjcyp4	completed	key:ci	9	job	tool	pay	fetch	\\xa49b498e76bcf9bec05de7af2f26dccd70727e38b61996c255ac16a021847d39	["default"]	1798586100801	1798586100815	19	19	\\x4dc1a187c06ff884aba0965f2dec709e32ffdf2b58f236a2e0517ae3b30fbd53	20	0	0	\N	\N	4f27669ce613ead0	\N	e37742613361af96	0
1k3sqtt6ecwqw817k8pja8v4jj	completed	key:ci	9	job	tool	pay	order	\\x249a9ce20039d72415dc7fa9a9c908e1726ca473b7aa71fc629ee82ce962a0a5	["default"]	1798586100824	1798586100840	21	21	\\xbb50ddfab60154f5e20120901bcef41dbfb0869a96cb7b84e3369e15d88f4041	22	0	0	\N	\N	4f27669ce613ead0	\N	e37742613361af96	0
1k3sqtt6yevsbgs7sxjddyhn26	held	key:ci	9	job	tool	pay	refund	\\x3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece	["refunds"]	1798586100840	1798586100840	23	23	\\x162f160799c5def1ce4c905372cfbc09ff9c260ab87b5285def96f10fcb7aab8	23	1	1	\N	\N	\N	\N	e37742613361af96	0
1k3sqtt82n7vat612wchjtv5am	held	key:ci	9	job	tool	pay	refund	\\x3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece	["big refunds","refunds"]	1798586100877	1798586100877	25	25	\\x151511c42733a31eb064f411024d3ed3f6f995ea2f566c5925be3faa114edafb	25	1	1	\N	\N	\N	\N	e37742613361af96	0
1k3sqtt7m38gtdyyh1n8b8vhzw	approved	key:ci	9	job	tool	pay	refund	\\x3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece	["refunds"]	1798586100863	1798586100892	24	24	\\x7f16ef3187f0f21922bdf6ecdba35c224392fa98d31c57023bff06e987409226	27	1	1	\N	\N	\N	\N	e37742613361af96	0
1k3sqtt9gwf70hdez6t2s6yawa	held	key:ci	9	job	tool	pay	refund	\\x3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece	["refunds"]	1798586100925	1798586100925	29	29	\\x75da1a5eb48e698d97f35b0960e61e89177888ef8ff70f91008900e7142eafdf	29	1	1	4954346100937	\N	4f27669ce613ead0	\N	e37742613361af96	0
1k3sqttah9g6s1a6ma0ag18m62	approved	key:bot	31	job	tool	pay	refund	\\x3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece	["refunds"]	1798586100958	1798586100989	31	31	\\x274afb477beedb184cb41f1517ff69d288a1e54d63fa949fb98ec5149c8401c1	33	1	1	\N	\N	\N	\N	e37742613361af96	0
\.


--
-- Data for Name: charges; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.charges (budget, owner, "time", total) FROM stdin;
one order	key:ci	1798586100824	1000000
\.


--
-- Data for Name: checkpoints; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.checkpoints (size, "time", note) FROM stdin;
41	1798586101171	lockgate/491bdb8c3c24cc49\n41\nYR5EuCclOAY3E+p3PPnm8KjU9cblTZvM9OjYRjfVi/A=\n\n— lockgate/491bdb8c3c24cc49 8W09tANMibk4g2NLu3kO6gicsZAnQ0NYHLmRsfLn/vK5Eh5o7J3fVpMbv0w2t1hTFm7/fWiZPJWtyxMGCxUu7wY7lgY=\n
43	1798586101268	lockgate/491bdb8c3c24cc49\n43\nnBnES61xQbzZtLH2DpA4l9Yqx2YpxcCYOYLyjJ/DBnk=\n\n— lockgate/491bdb8c3c24cc49 UXClmYFT0WJ5rrhByZps2ieN0d8bJamPHHo4pb/uuhCk+L5A99He2zwgTFdoWYZ+lPA6eywb4quys0sLwIORyeh4Xwc=\n
\.


--
-- Data for Name: cursors; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cursors (reader, next) FROM stdin;
\.


--
-- Data for Name: erase_at_end; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.erase_at_end (call, actor) FROM stdin;
\.


--
-- Data for Name: erased_repeats; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.erased_repeats (run, server, tool, started, bars_until, expires) FROM stdin;
\.


--
-- Data for Name: erasures; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.erasures (record, scope) FROM stdin;
\.


--
-- Data for Name: formats; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.formats (format) FROM stdin;
1
2
3
4
5
\.


--
-- Data for Name: grants; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.grants (id, principal, server, tool, definition, rules, run, expires, actor, created) FROM stdin;
34	key:bot	pay	refund	\\x3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece	["refunds"]	\N	4954346100989	key:lead	1798586100989
\.


--
-- Data for Name: handles; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.handles (owner, value, call) FROM stdin;
\.


--
-- Data for Name: holds; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.holds (call, principal, asks, version, expires) FROM stdin;
1k3sqtt6yevsbgs7sxjddyhn26	key:ci	[{"rule":"refunds","approvers":["role:approver"],"quorum":1,"editable":false,"expires":{"secs":3155760000,"nanos":0},"grants":["36525d"]}]	1	4954346100840
1k3sqtt7m38gtdyyh1n8b8vhzw	key:ci	[{"rule":"refunds","approvers":["role:approver"],"quorum":1,"editable":false,"expires":{"secs":3155760000,"nanos":0},"grants":["36525d"]}]	1	4954346100863
1k3sqtt82n7vat612wchjtv5am	key:ci	[{"rule":"big refunds","approvers":["role:approver"],"quorum":2,"editable":false,"expires":{"secs":3155760000,"nanos":0},"grants":[]},{"rule":"refunds","approvers":["role:approver"],"quorum":1,"editable":false,"expires":{"secs":3155760000,"nanos":0},"grants":["36525d"]}]	1	4954346100877
1k3sqtt9gwf70hdez6t2s6yawa	key:ci	[{"rule":"refunds","approvers":["role:approver"],"quorum":1,"editable":false,"expires":{"secs":3155760000,"nanos":0},"grants":["36525d"]}]	1	4954346100925
1k3sqttah9g6s1a6ma0ag18m62	key:bot	[{"rule":"refunds","approvers":["role:approver"],"quorum":1,"editable":false,"expires":{"secs":3155760000,"nanos":0},"grants":["36525d"]}]	1	4954346100958
\.


--
-- Data for Name: idempotency; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.idempotency (name, fingerprint, call, expires) FROM stdin;
\.


--
-- Data for Name: keys; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.keys (name, hash, kind, roles, person, require_run, created, revoked) FROM stdin;
live	\\x08e88590e8c9c36aa24a37a85889a4ee0c79392c39027cca0f4f839a58eea789	agent	["agent"]	\N	0	1798586101026	\N
stopped	\\x32e1e72fa82a9d0850cf52f14902879ab65d6e13cee8d73605294771f9772cdc	agent	["agent"]	\N	0	1798586101082	\N
revoked	\\x12a8bc313f7bb3c6b44476357aa846292b1af9dce19b4662ce27e57b489a89b4	agent	["agent"]	\N	0	1798586101054	1798586101109
\.


--
-- Data for Name: labels; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.labels (owner, label, call, expires) FROM stdin;
run:9	untrusted	1k3sqtt5r2n9ea0kmnghxjcyp4	9223372036854775807
\.


--
-- Data for Name: latest_verification; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.latest_verification (result) FROM stdin;
\.


--
-- Data for Name: leases; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.leases (id, since, expires) FROM stdin;
\.


--
-- Data for Name: oauth_clients; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.oauth_clients (id, sealed, expires) FROM stdin;
\.


--
-- Data for Name: payloads; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.payloads (id, name, live, sealed) FROM stdin;
256	policy	1	\\x78ddd2fb555a14cdc84d0d2680c2bfc0676f6b99565847a3aeb60a2e427ef2ed99f60b708154a89e74bc054d4e1fb69a9ed8134b4e65a8e676500615def117d4da8f98bb7b5f252d4951d137ead65398bd0426b021538df71440528d3cddf6d276f412c91b394047d8986fce648ac03b5e5f459e93b04c9dcc98f49e20911284140a16c66991c949675b4e1e43c2aa6dc7f625778dabfb34de65003b63a448f30127de8ffdbd20bbc7eeafaa56a6df083cf816a576d58902c0b0a629d7d5b41c5d9bf68ce73af45b5bcd2b283f29da5a16a0eeb73c89d8e154933e8b84293a77703e53f1db8bf7ca0d72a370dc85b5a3cdee23d0c87aafaa0b80d9e2118a72f6ea94d338bf9d4a3764c9c7e5b2f2b9c3c0084e16f8b6d31a355a37cf7cf02d237b0b8d404f43ee798a42c229cc0c74df2d4cde5a4290ca9bebf868f153987a3745af49b2971538c5d30ed73842d6b77ff0a4c2226017449879e3b8136b90bfbcadc337bfc715d1cac74a51f3db5b521edb4bfa7ca97af9cd6b0ba2036f841d30ed9186ec442eebeda7f476559d7bfcd0540dea3ced066407ec5bd9e2d422a0bc2e4af366615e4ebc5b457dc783a8a1a6a0d9619d85653f18b41a27c955bad184e0efc0897cf041c7d3740bd784761b83c12b1896e38a2142cb4941b839029c65d399d9e7f452084df073067d7b60f3c10f50fafc9f94672c6af4ab5adcc3fa43ccfeee9fe3755d0a02a83fcb716fdce6f2b1e1e94fe56b6f17d90a77ad0e9c13047623d3b4ea26430e9e5f3a3bd38f23b565c39aaa9c302a678f30b694d6fc3e6880cf4c49710a7e58a9487b1e9ef40aaed0f8ef6a59c6cc2bfd10b955f43dc260694b6d18f9cfb8d2e6e53731f8bdaa0c4c7309b36d08fbcb1854c27e786799ae2a7c7b14c43dd69c8b42deec3d8a4bc03b9019ae8f7653b21177a09ee086be2e2cdc616e6ed236
512	definition	1	\\x84bdecc8edc0e6842caee9faaea624011d5a7658881d924417a06d71eea8f93cbc38be0b0021e6e9ba6a281857be320d5bf65ecc3ea0ff79b5a56aa2e7ccc9fa6010ebd732da877be68f70111cd0a39b6ada7088827ba88d2cc3280bdff8a2543d796054b2015e61a61112e640196096cfd196b2
768	definition	1	\\x0d317011ecaef43690c3e0fd8d0055102fb3db2d45cc57a11963a714cea5a549b7682bf2ed5f2f5263ce50d1986285b9177a5cf2624cc6dde8663820fd78639fdde9c3e035f6ada1b809908664feef9e425f949195775cab576e1524a8612153e4d97dc7ed14e1cc1fc3aa6c33bd75c3f08b7cfc9ce70c0a
1024	definition	1	\\x40ae80a94ba0ed44cc86a3aacf078b228ebc380c3f14e78484fac0b998bb11e8d5bcd15e928d5c6df083dbe979135c0177aba4b4f920711125dcb5b14514087c27e5a8d99258a9a16b0bd21eb7b5e2f9bf4c3268bd764fc4a622e258185bc47e647b424431aa6498c7fd2184d215848fd733d0fc3941
1280	definition	1	\\x8fe0a5cf6a7b221106101e8ac578dc133241becfabbd70c1c5d62ed534aab54e9397608d365592ebd6adf9138166bb4113251c81dee3dab311e25cbffd68d6401b919e66535cd01b2d9df2fb3ec840fccece17b87e51bfa147d0b57eec089da86bf1c0d98afe9b22deb3e1506836917daf0089e3
1536	definition	1	\\x1fc7762bc8541224cd2ca4de2cc82deb3a7c3a899f41ec90473d7676e201f5d3e29abfe448a52d180dc622382908034247287a98e23f59d596e28a0c412db89033af5651c17259dbfcf1db929df965204f2c6a07bfc54ca304d597ab9435d2dbd8df213fbbb516383f00342070acda8f363171d95740
1792	definition	1	\\xc7548f29c442b1df38262a6443acba5c4d40c53c78d417c070cc416e3d7bbd6355b40f55d65cbe8eb18b7060091e208d993ddae6ee24cad006266cb14d6809884ca792a3d977d6048f6183e97e0685a084dae86e407da771109de4167a0379d7788c958ac3f178892bb94c72a974d1d7e5de951206ed
2048	definition	1	\\x488dff6c8abb369727bf081b8520e6e426cf88b43509f6a8565b6040f08888bb958329510fec5a9b7ae9c02d7c39f2c3fbad9facea2c1cd3b0bde6f8491c010cd00b54307affb526b8f98ea743b1dcb400167a7be285160b5938637584d911c7831cb0b5bb9a36063fd0f39756ea8f21b4b4b03dbbdbe5b660c5bc0bd5
2304	arguments	1	\\xd0bf277999acb4adcc8feec2723f1ef706e4fa571761454efdec8ccb10b443fd768ad2cad324a49499b158cfad8693d3cac847c9c75c24952d8c4cd860cc
2560	result	1	\\x45403a2a73a3c65825504fcb8a743d8021b8fff43630b84c7218a5b1932cd56f88843ee34585b7dd270c06bcd0e9d1d6f56cd63dca5f82d98ec905161773c9a31f7025d2f0626336c00dc877985a092d16b3754a58ac371432abadc43f2e026503438ebb4be3224e40f456b168fbb3c5c401ac2592caf04c861aa8c43520ee6e74
3328	arguments	1	\\x78f2772bebd9d42f9e589d6d53e2b13c984e4ab04b8ca71791effffd7ac048482dd96f8f7b62906bcdf679e698e8bc9c0493
3840	policy	1	\\xee6c8ffa2c299f40f039b0a4799b2f485749c539d9be5129470edfb2c4764008fe87dd1d60ed577b4ac6b25a09f2d37b0f06649275903699fd53e5e768004279ba4d9ca0fab77a67e0e4a35a2d244f0fc57425e933d4f817d243a7b041fe8c599736184435e02627f141a84369b0100e6eca06ce6f2cbb988b7b84693cb9b44f1e830f2b84bb232162e07648ae46abaabc7a0cae224ea3ad602ed342175b68802d5026bbc5efb5dcd1567a72f13c405ec2fd79dfa85fb9c5ba8cd2df896b20e25ad02045c512c02e183277ab53cab8b9c904e04a9321fbb13f67fa05fd13932471bbbc909f70c3614a9f539c64fc6f381cfc020e053d7bd991e2b3351f2f6d423b38aac35bb83d6f362250c7a509a10f05535e4e2c6eb2b72e4020d3843212ab4884a366915dd072163adfa59b25b43083e2fa57418d5f6b01da8885d377310af621da0ef1cd11fb8b086ef79e6b5a5181a261b727787bbc65e8eaca72287cc71e834d2be340bd7ac385a9de48fcd3c5c96841dc9f487e128612dfd2cde35fa93bc9bdaadd9ad8f32733381a18b9b6b9c01047cd3342db54774f69223f3150e982edb666f4968078418f0518ac7c2cd21ca28f9995b33cf4af585d7577dc9174c11a56786c1f65b565ba0d857e697074f27051a1c8a008e27eb96df4fa6e483c44475e194d5d72c92e733dcc5371ec167aa2042df4d4e450ac203cc30785ce4dba907415aaf37a0508a70a49ca11a975deafc60c79cb04d6c2692b63edec26f3b407cc233a24a64a25a7206ca70f3e05c1879d18a21f0767ac4c60fcd365386e55600ea4d255e4c1253287cf7fc7abc357850f779ef94625c2102c4caa8cc2cacf9cd9f013d5bc469d4a798e75c3b5f41bc812ffb3eda3cb84725586797335005c6360bc3bbe9e1b0d8e90b37626c8ed93f3777378584ec1ecb698c2f19519f391eb1a2f5fd3fd4c
4096	note	1	\\x49e921fa9d725881f9e7d749eb7e482875609cc3e940e2a9e0c19d6c873571bc6b5d8d6499bdc6072a72d98db95bacbe3302c0fcb4de400ef9ca21cc063fb1280dcee6eac66b90fc83272795eea391cbeff172d56506061d22cb2772e53230570f0d478ce6
4608	definition	1	\\x27bd8548f132aef3cffa2ce259bbc2ae48cca8cb2106d2b7bf1843ff2441740b261678a8d2827449998757cf1c659861612725031b7e8306d90558d0c4ef9820ce24b8b10e50fdd06cd8b10422f0e499cfc9a11bffe581ed9721784dce55a2b10a033a0ed8993967fc635c6e222b5cc6e7d12b03e10580511bbf8104d9af2c9d
4864	arguments	1	\\x5e3664695f0165152363378dbe445c04395dcf2b822a1018f902335ba84867730fc9e144d3969f300075aecd023ff0f335e4
5120	result	1	\\x750f1daa3880e8a56c1a6397fceaf9179533fa226c41a3fcb84a5d49e01e00c99b7472d31b010178b2c2094d3765c679c6edb1c7cef7559f39566d18a273633a925f2a7c613712126a44fd88c4655416d744f583f917642adf25c0748809efd3f5d966acbed25700cc525971acfeb5c384
5376	arguments	1	\\x74137e01c9ce796a693a0bd4970918c52419e83c683f357c8f495416088d691279a1df45a74e0c340c3d2d6667b97b774cca
5632	result	1	\\xfc2d7b7f63e61e6bc5a0831dcbe0b54b08bb509754c650ded03d4e0101caf2f0e4fcf8396828d20529f2f4f143931b3fca0520ead21d881bd03f36623eb23df065f1545fd70bb8680a3af50b4ae02e7c66e69eea985ad085b33ebfa5b00e33840605c17ec28344ef715493b63fef3f5cd8
5888	arguments	1	\\x469e27af53e8512faa935f08f13d119b8767cdc26f66c8bbd8256105920ca0f9d5f2daf43884f286fac5e61e395edbff9093fae798f67877798b84
5889	context	1	\\xe236ae1467c689fa95dfa46f77a0f6f6193130a463d1c7a7bfd0df4e8603085b5cc018c0eb511bc468299d747a289f8d29fb461bc530bc26c17db83536cab368b1068a0193e62bb07dd6cb24acf4ef58e41dd5f49eae07acfc2bd3cf2dd853a1504431a3458190cfa871e5b1c37e87e6474ea482736f93c4fc3c61b55c279a7cfbcdc362d9a0f1b24fb8aaa61b5c6b7b92ec095c11f046196a11e8bce3718475f671c0df4eed47cb0f33d69e33cb170276e437504aabebafc8a3aff5383e5bb3baa1ab5ff65aeaf14c44515c919b21e51779e83b980fd47f27591c2246fb56b491cabb0982fa99b2de9eab87effd0736238354f98ace2677ab157f63
6144	arguments	1	\\xc56d693e5d78d1981e655c6b1ad07371380e3b0644a837b97d233d44a247b690d085d012f211e256f392f24d74d76cfa536a65af9cb3417baa91f2
6145	context	1	\\x880d65ae5f9b21e4216a9f722b2981f31eaf2304d6270f0f08e89f5d3d431fff1dc9529ed78bf0a8ddb9424472b533521589910b52da9163498f95b879aff3d6b68c0da1d4fb6cd7cd3a7e1074287103504ec1132ca50e6055212f2e34fd0cdb3bcac089e10548927e7ccc469cb1f1d0fee252a00773e1bf80807c8de5126ef2a56d153d95219a4e3638740fa873733d5eb685ed72be4acc53638dd65a73b82d5f12c53d23608541eb2d9c5fdb11609344e45099f9ebb082c2b42f68793f561f1f45ad2bb864ebf5ed09f87957216e017a798b3733e3f6bd1efbccba133d94bde9627c3a931faa8f0884c965c4211aa065c86b19b552f1d65cd09c7d
6400	arguments	1	\\xa5c53902f5e4e0f9033e5c758eb987ab7f522fde3d4008b991359a5dc272b107a2ab35bc5183f40c1a257b082cac7d0e6089a2248e147c90aa42b177d0de
6401	context	1	\\xde8714895f79eac7f8bbd1f9e2d69f1e9be592176cee9ca5f4913701bdd97a1ee2e5e6291493c37fe175467b25191558a71cccdfa5dcf941821b81cb30d063662febcb5ce0dcc4acaaa36ca1c8e2d6d7e1652dcdd49bc4b747ab1f6c67b83c09ae4c9ee8ce209a1276b374cec837d1a4dd3c2402cdacfc0a330869227ccddf6be185bbe95db8c74a0eb2be29b2f9c68fc2c36a979e350c36203c3715b8abaa9a3a725a32a94764d527c12a595caf28d28de3e63ef280bad9adbcabd1b351ce3110f36b70db519e09c9bea8322edf8d3696af40d5ed05124b61c4ced0fd6b787cf2ebf43782ada7659740742158d1d2dc2f9ce7d0a3b4c5da56c5b2f8
7424	arguments	1	\\xbed37e87a99abf7bef18a0f579e506360b18c895241780871c1c3427d32be424555d0a5faee041fa4a439f307d16c7c248bfcc749661019881378d
7425	context	1	\\x27c5f12b1356bce1c400f3b578d610b20c20151dbf1db822e2e2ff52d1ab6b058e429a639a886c8764fdf52bcb8114584ca606dbc9994dd691b0f34747799891eae3f2d9c5f90dd40f84f4574bee1d6a306c040792a252e4316259efbfc6fb51a44d098f1bc473fffa7114af01c95c23f9db12ab50232b0dc381dbba074ad72022fadd3189465faf836461f0cfff26c3a3e4875844cf7aab1305932145f5aa2e4548b34eda60840fa28185e635b975ce1ec6600e4847152e0825514602176b2e66dfc5e963e220447d3a9bf5bd2f70d072068e4394e8e5f695aee44073415f3c5a6983652cdd4a69c1d60186bc57a59091dc48c3601c3d770bca662df293c1251f4d96e211625b83c44df83db6bf28c4c9d04c0c6e9bc7723945128af268e5975278d030cf633f2ad21605d113
7936	arguments	1	\\xe8adb32666036b2b63a1b901bae19c84b4a9a8221fd165033318e51304768edf2ae5c794d150987a2f470d5626c755b123b7deec7f0b24ea782bf4
7937	context	1	\\xd5bce9d57215f7b5d3f3243fae98682bcb4842f50e00382b07bc588a24dfd7b6944b9898a780511c25cf0d3d0b96921b1465a8e200090e90069c4b6c6fbbb17619f8b29215898b1d2137f6c63d7cb29e34d378d84d03d053a66628b7e049aeccb98dc532e17a86b73411df93327e88ff9d479a17f159cfba1cbe71bf580435a07e4129f7fda4a27e4f8fbd8ad177ebbbfd9d3cb964be8ffac365d2410bd0a85ef8026efa136a52afabdc9db96ea3e9a330fe15a94a4276130e3c6b13a0d5d50e04ef22d4799939cf977635ab6d7008f934e1abf4d7759ca79c496775c5b26b1acd9b32894aad7e26b4672b96531c3def5dee3157b324b92f6ed0db01e9fb
\.


--
-- Data for Name: pins; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.pins (server, tool, digest, definition, state, seen) FROM stdin;
pay	echo	\\x5fc570d2fdda5c1b9bffafc8becc9e59a976a451e1bf9be342ce9a3464122674	{"description":"echo","inputSchema":{"type":"object"},"name":"echo"}	pinned	1798586100402
pay	refund	\\x3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece	{"description":"refund","inputSchema":{"type":"object"},"name":"refund"}	pinned	1798586100402
pay	fetch	\\xa49b498e76bcf9bec05de7af2f26dccd70727e38b61996c255ac16a021847d39	{"description":"fetch","inputSchema":{"type":"object"},"name":"fetch"}	pinned	1798586100402
pay	send	\\x0c861992039b1c88077d97dd168c92a2e8937124d570ffd045ac823bcea67496	{"description":"send","inputSchema":{"type":"object"},"name":"send"}	pinned	1798586100402
pay	order	\\x249a9ce20039d72415dc7fa9a9c908e1726ca473b7aa71fc629ee82ce962a0a5	{"description":"order","inputSchema":{"type":"object"},"name":"order"}	pinned	1798586100402
pay	block	\\xb29c1e6fb02d0b762fa3539118539d617a28dad7cab537ea273a27b73de89c27	{"description":"block","inputSchema":{"type":"object"},"name":"block"}	pinned	1798586100402
pay	changing	\\x1abb98298f41d07c5af5241757bfb4643929b9809d048a85328995ae6140e2a9	{"description":"As it was","inputSchema":{"type":"object"},"name":"changing"}	pinned	1798586100402
pay	changing	\\xe415ef341016e28356acbecf221359ddb1719111b67baceec7b2ad87444329b1	{"description":"As it is now","inputSchema":{"type":"object"},"name":"changing"}	pending	1798586100777
\.


--
-- Data for Name: postings; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.postings (level, unit, first_term, packed) FROM stdin;
\.


--
-- Data for Name: principals; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.principals (id, kind, subject, expires, mapping) FROM stdin;
\.


--
-- Data for Name: records; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.records (seq, "time", line) FROM stdin;
0	1798586100329	{"time":"2026-12-29T23:15:00.329Z","event":"gateway.started","detail":{"release":"0.1.0"}}
1	1798586100334	{"time":"2026-12-29T23:15:00.334Z","event":"policy.loaded","policy":"e37742613361af96","payloads":{"policy":"42d114b9994107e35011430f998727aed581530ec39234596c7dba29fe9ac4b6"}}
2	1798586100402	{"time":"2026-12-29T23:15:00.402Z","event":"tool.pinned","server":"pay","tool":"echo","definition":"5fc570d2fdda5c1b9bffafc8becc9e59a976a451e1bf9be342ce9a3464122674","payloads":{"definition":"238cb8807b2f5b1710217786be75cbad765851de6d547348133a0a65cc0999e6"}}
3	1798586100402	{"time":"2026-12-29T23:15:00.402Z","event":"tool.pinned","server":"pay","tool":"refund","definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece","payloads":{"definition":"81f3d4b35681301ab070c4cf57c8babb6fc5618eaad9420be769680918866b0b"}}
4	1798586100402	{"time":"2026-12-29T23:15:00.402Z","event":"tool.pinned","server":"pay","tool":"fetch","definition":"a49b498e76bcf9bec05de7af2f26dccd70727e38b61996c255ac16a021847d39","payloads":{"definition":"596b0c773b416ffeff78e82128eb79dc61ee586024bc94b7805e83c8ed1c4b77"}}
5	1798586100402	{"time":"2026-12-29T23:15:00.402Z","event":"tool.pinned","server":"pay","tool":"send","definition":"0c861992039b1c88077d97dd168c92a2e8937124d570ffd045ac823bcea67496","payloads":{"definition":"de877c07d3b5d224a74da1b235148f464f7f2b548e5985a5279681294ff0278d"}}
6	1798586100402	{"time":"2026-12-29T23:15:00.402Z","event":"tool.pinned","server":"pay","tool":"order","definition":"249a9ce20039d72415dc7fa9a9c908e1726ca473b7aa71fc629ee82ce962a0a5","payloads":{"definition":"74d54316daa0153016973f029255f1cd302004248a872c7050073f2c51b09b55"}}
7	1798586100402	{"time":"2026-12-29T23:15:00.402Z","event":"tool.pinned","server":"pay","tool":"block","definition":"b29c1e6fb02d0b762fa3539118539d617a28dad7cab537ea273a27b73de89c27","payloads":{"definition":"cc3bc4b104e3504aea5f04772c58c73fb34163373acffc0ba6a710c7d070dd29"}}
8	1798586100402	{"time":"2026-12-29T23:15:00.402Z","event":"tool.pinned","server":"pay","tool":"changing","definition":"1abb98298f41d07c5af5241757bfb4643929b9809d048a85328995ae6140e2a9","payloads":{"definition":"06735b968ff1fb822f03ea27433eb01772319f02e5ecc936e923b5eb67f6199e"}}
9	1798586100429	{"time":"2026-12-29T23:15:00.429Z","event":"call.started","call":"1k3sqtstcqysmw0fwckx14xwx9","principal":"key:ci","run":"job","server":"pay","tool":"echo","policy":"e37742613361af96","rules":["default"],"definition":"5fc570d2fdda5c1b9bffafc8becc9e59a976a451e1bf9be342ce9a3464122674","decision":"allow","payloads":{"arguments":"c370f3f7e7c98794d781a0200b7d6be018519fee127f9ed1f9e59d1a79c0f604"}}
10	1798586100444	{"time":"2026-12-29T23:15:00.444Z","event":"call.ended","call":"1k3sqtstcqysmw0fwckx14xwx9","principal":"key:ci","run":"job","server":"pay","tool":"echo","policy":"e37742613361af96","definition":"5fc570d2fdda5c1b9bffafc8becc9e59a976a451e1bf9be342ce9a3464122674","outcome":"completed","payloads":{"result":"6caa8681b35e54548760d9fe5d5962bf3c28a8eda50b59981f631d14bec581be"}}
11	1798586100445	{"time":"2026-12-29T23:15:00.445Z","event":"call.started","call":"1k3sqtstwn23px1ywkrfg8vgvp","principal":"key:ci","run":"job","server":"pay","tool":"echo","policy":"e37742613361af96","rules":["default"],"definition":"5fc570d2fdda5c1b9bffafc8becc9e59a976a451e1bf9be342ce9a3464122674","decision":"allow","payloads":{"arguments":"437b04d52724a59b24df40c01c5dc5cf7713cfc5d3f1da32e02623de715fd704"}}
12	1798586100456	{"time":"2026-12-29T23:15:00.456Z","event":"call.ended","call":"1k3sqtstwn23px1ywkrfg8vgvp","principal":"key:ci","run":"job","server":"pay","tool":"echo","policy":"e37742613361af96","definition":"5fc570d2fdda5c1b9bffafc8becc9e59a976a451e1bf9be342ce9a3464122674","outcome":"completed","payloads":{"result":"38dfd19775c23aa2ff61e2dc9eeb35a8fd87576b648ddf804e738963469f4bfd"}}
13	1798586100457	{"time":"2026-12-29T23:15:00.457Z","event":"call.started","call":"1k3sqtsv7wvrdp78hxm8rh1011","principal":"key:ci","run":"job","server":"pay","tool":"block","policy":"e37742613361af96","rules":["default"],"definition":"b29c1e6fb02d0b762fa3539118539d617a28dad7cab537ea273a27b73de89c27","decision":"allow","payloads":{"arguments":"7169ade72e9668104ca1582137cb07dc2846326056f7e4398aff424df4d29650"}}
14	1798586100616	{"time":"2026-12-29T23:15:00.616Z","event":"gateway.started","detail":{"release":"0.1.0"}}
15	1798586100621	{"time":"2026-12-29T23:15:00.621Z","event":"policy.loaded","policy":"e37742613361af96","payloads":{"policy":"8daa78352e4920c8a54fee965e3ef67fcdd411a04151a6540b7b73b6959bf287"}}
16	1798586100629	{"time":"2026-12-29T23:15:00.629Z","event":"call.ended","call":"1k3sqtsv7wvrdp78hxm8rh1011","principal":"key:ci","run":"job","server":"pay","tool":"block","policy":"e37742613361af96","definition":"b29c1e6fb02d0b762fa3539118539d617a28dad7cab537ea273a27b73de89c27","outcome":"unknown","payloads":{"note":"9347a38df09f6e3d520fc355a83e2c7a42479a17c2ddce45969e6fa746b6723e"}}
17	1798586100708	{"time":"2026-12-29T23:15:00.708Z","event":"audit.erased","actor":"key:admin","erasure":{"call":"1k3sqtstwn23px1ywkrfg8vgvp"}}
18	1798586100777	{"time":"2026-12-29T23:15:00.777Z","event":"tool.changed","server":"pay","tool":"changing","definition":"e415ef341016e28356acbecf221359ddb1719111b67baceec7b2ad87444329b1","payloads":{"definition":"fff49b00fc3f352f6006ddb08b18aef8d6bf964faeb2fc67af74f0861dc6519f"}}
19	1798586100801	{"time":"2026-12-29T23:15:00.801Z","event":"call.started","call":"1k3sqtt5r2n9ea0kmnghxjcyp4","principal":"key:ci","run":"job","server":"pay","tool":"fetch","policy":"e37742613361af96","rules":["default"],"definition":"a49b498e76bcf9bec05de7af2f26dccd70727e38b61996c255ac16a021847d39","decision":"allow","detail":{"also_matched":["the web is untrusted"]},"payloads":{"arguments":"4dc1a187c06ff884aba0965f2dec709e32ffdf2b58f236a2e0517ae3b30fbd53"}}
20	1798586100815	{"time":"2026-12-29T23:15:00.815Z","event":"call.ended","call":"1k3sqtt5r2n9ea0kmnghxjcyp4","principal":"key:ci","run":"job","server":"pay","tool":"fetch","policy":"e37742613361af96","definition":"a49b498e76bcf9bec05de7af2f26dccd70727e38b61996c255ac16a021847d39","outcome":"completed","payloads":{"result":"d530b403d94f978e461508ecbd740e8fdf1741fffd6d3bbcaad5f2e6ba82bb83"}}
21	1798586100824	{"time":"2026-12-29T23:15:00.824Z","event":"call.started","call":"1k3sqtt6ecwqw817k8pja8v4jj","principal":"key:ci","run":"job","server":"pay","tool":"order","policy":"e37742613361af96","rules":["default"],"definition":"249a9ce20039d72415dc7fa9a9c908e1726ca473b7aa71fc629ee82ce962a0a5","decision":"allow","payloads":{"arguments":"bb50ddfab60154f5e20120901bcef41dbfb0869a96cb7b84e3369e15d88f4041"}}
22	1798586100840	{"time":"2026-12-29T23:15:00.840Z","event":"call.ended","call":"1k3sqtt6ecwqw817k8pja8v4jj","principal":"key:ci","run":"job","server":"pay","tool":"order","policy":"e37742613361af96","definition":"249a9ce20039d72415dc7fa9a9c908e1726ca473b7aa71fc629ee82ce962a0a5","outcome":"completed","payloads":{"result":"48f1a1a5c6d5c5a6c711c25572d096ff534e6cb55d688626a95d35091d24b1db"}}
23	1798586100840	{"time":"2026-12-29T23:15:00.840Z","event":"call.held","call":"1k3sqtt6yevsbgs7sxjddyhn26","principal":"key:ci","run":"job","server":"pay","tool":"refund","policy":"e37742613361af96","rules":["refunds"],"definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece","decision":"ask","payloads":{"arguments":"162f160799c5def1ce4c905372cfbc09ff9c260ab87b5285def96f10fcb7aab8","context":"7031cc00b1b52bc32235f3acbe53b48917b123ceadeb17ea64098a87f880bf0b"}}
24	1798586100863	{"time":"2026-12-29T23:15:00.863Z","event":"call.held","call":"1k3sqtt7m38gtdyyh1n8b8vhzw","principal":"key:ci","run":"job","server":"pay","tool":"refund","policy":"e37742613361af96","rules":["refunds"],"definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece","decision":"ask","payloads":{"arguments":"7f16ef3187f0f21922bdf6ecdba35c224392fa98d31c57023bff06e987409226","context":"6d7b6388b4091c867524ab1ec7aad6e8bd4d79d8e2c95dfe3cd08bfab0e60ad7"}}
25	1798586100877	{"time":"2026-12-29T23:15:00.877Z","event":"call.held","call":"1k3sqtt82n7vat612wchjtv5am","principal":"key:ci","run":"job","server":"pay","tool":"refund","policy":"e37742613361af96","rules":["big refunds","refunds"],"definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece","decision":"ask","payloads":{"arguments":"151511c42733a31eb064f411024d3ed3f6f995ea2f566c5925be3faa114edafb","context":"c0dbd6baeeed2dece9ddd514a55fe8318d8097c0cb4885f8f079a4794dbd74d8"}}
26	1798586100892	{"time":"2026-12-29T23:15:00.892Z","event":"call.voted","call":"1k3sqtt7m38gtdyyh1n8b8vhzw","principal":"key:ci","run":"job","server":"pay","tool":"refund","policy":"e37742613361af96","rules":["refunds"],"definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece","actor":"key:lead","version":1,"detail":{"as":"approver"},"arguments":"7f16ef3187f0f21922bdf6ecdba35c224392fa98d31c57023bff06e987409226"}
27	1798586100892	{"time":"2026-12-29T23:15:00.892Z","event":"call.approved","call":"1k3sqtt7m38gtdyyh1n8b8vhzw","principal":"key:ci","run":"job","server":"pay","tool":"refund","policy":"e37742613361af96","rules":["refunds"],"definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece","actor":"key:lead","version":1,"arguments":"7f16ef3187f0f21922bdf6ecdba35c224392fa98d31c57023bff06e987409226"}
28	1798586100909	{"time":"2026-12-29T23:15:00.909Z","event":"call.voted","call":"1k3sqtt82n7vat612wchjtv5am","principal":"key:ci","run":"job","server":"pay","tool":"refund","policy":"e37742613361af96","rules":["big refunds","refunds"],"definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece","actor":"key:lead","version":1,"detail":{"as":"approver"},"arguments":"151511c42733a31eb064f411024d3ed3f6f995ea2f566c5925be3faa114edafb"}
29	1798586100925	{"time":"2026-12-29T23:15:00.925Z","event":"call.held","call":"1k3sqtt9gwf70hdez6t2s6yawa","principal":"key:ci","run":"job","server":"pay","tool":"refund","policy":"e37742613361af96","rules":["refunds"],"definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece","decision":"ask","payloads":{"arguments":"75da1a5eb48e698d97f35b0960e61e89177888ef8ff70f91008900e7142eafdf","context":"2b297d7a725434e7ef4f1d7e5ce4d15d45215769d11d5b0c9eab45f6d5c6a90b"}}
30	1798586100937	{"time":"2026-12-29T23:15:00.937Z","event":"task.created","call":"1k3sqtt9gwf70hdez6t2s6yawa","principal":"key:ci","run":"job","server":"pay","tool":"refund","policy":"e37742613361af96","definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece"}
31	1798586100958	{"time":"2026-12-29T23:15:00.958Z","event":"call.held","call":"1k3sqttah9g6s1a6ma0ag18m62","principal":"key:bot","run":"job","server":"pay","tool":"refund","policy":"e37742613361af96","rules":["refunds"],"definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece","decision":"ask","payloads":{"arguments":"274afb477beedb184cb41f1517ff69d288a1e54d63fa949fb98ec5149c8401c1","context":"f791ec6ecdbc6d0dfadc8613293c7acf54ea0aa4456385c4bc8a098af9c43c48"}}
32	1798586100989	{"time":"2026-12-29T23:15:00.989Z","event":"call.voted","call":"1k3sqttah9g6s1a6ma0ag18m62","principal":"key:bot","run":"job","server":"pay","tool":"refund","policy":"e37742613361af96","rules":["refunds"],"definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece","actor":"key:lead","version":1,"detail":{"as":"approver"},"arguments":"274afb477beedb184cb41f1517ff69d288a1e54d63fa949fb98ec5149c8401c1"}
33	1798586100989	{"time":"2026-12-29T23:15:00.989Z","event":"call.approved","call":"1k3sqttah9g6s1a6ma0ag18m62","principal":"key:bot","run":"job","server":"pay","tool":"refund","policy":"e37742613361af96","rules":["refunds"],"definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece","actor":"key:lead","version":1,"arguments":"274afb477beedb184cb41f1517ff69d288a1e54d63fa949fb98ec5149c8401c1"}
34	1798586100989	{"time":"2026-12-29T23:15:00.989Z","event":"grant.given","call":"1k3sqttah9g6s1a6ma0ag18m62","principal":"key:bot","run":"job","server":"pay","tool":"refund","policy":"e37742613361af96","rules":["refunds"],"definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece","actor":"key:lead","detail":{"for":"36525d"}}
35	1798586101026	{"time":"2026-12-29T23:15:01.026Z","event":"key.created","principal":"key:live","actor":"key:admin","detail":{"kind":"agent","roles":["agent"]}}
36	1798586101054	{"time":"2026-12-29T23:15:01.054Z","event":"key.created","principal":"key:revoked","actor":"key:admin","detail":{"kind":"agent","roles":["agent"]}}
37	1798586101082	{"time":"2026-12-29T23:15:01.082Z","event":"key.created","principal":"key:stopped","actor":"key:admin","detail":{"kind":"agent","roles":["agent"]}}
38	1798586101109	{"time":"2026-12-29T23:15:01.109Z","event":"key.revoked","principal":"key:revoked","actor":"key:admin"}
39	1798586101141	{"time":"2026-12-29T23:15:01.141Z","event":"stop.set","principal":"key:stopped","actor":"key:admin","detail":{"target":"principal:key:stopped"}}
40	1798586101171	{"time":"2026-12-29T23:15:01.171Z","event":"audit.key_rotated","actor":"key:admin","detail":{"key":"lockgate/491bdb8c3c24cc49+5170a599+AfnarVdTAsbgwpSlsLeEExoRk+cRD9BfuB1yZzo7anMH"}}
41	1798586101218	{"time":"2026-12-29T23:15:01.218Z","event":"audit.exported","actor":"key:admin","detail":{"format":"bundle"}}
42	1798586101265	{"time":"2026-12-29T23:15:01.265Z","event":"gateway.stopped"}
\.


--
-- Data for Name: repeats; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.repeats (run, fingerprint, call, started, once_until) FROM stdin;
9	\\xf6951527d107cf1af9692f1aa7f2ca8af9697a5aec19dfb749a155901cdaf2ec	1k3sqtt5r2n9ea0kmnghxjcyp4	1	4954346100801
9	\\xe4d73a01ecc82d450399d02ad13daa24c7ad5b40a8c96f00c0b6172797db3864	1k3sqtt6yevsbgs7sxjddyhn26	0	0
9	\\x7b359f22aeccdb2e626b1980fb645ecd029da23f11d08d7de3db13cb6f37c587	1k3sqtt7m38gtdyyh1n8b8vhzw	0	0
9	\\x18604e3b67e135764a3c2ad4508f723469efbd0cf3577452421308372d39e6a4	1k3sqtt82n7vat612wchjtv5am	0	0
9	\\xa6b395f2be03100ad5168905e8baecef4f8537999b6187760feb83929a99af14	1k3sqtt9gwf70hdez6t2s6yawa	0	0
31	\\x1fab51a250e476303b20c98cb0d49a2f1672e0ced8d817475d0588ff10ad8a1d	1k3sqttah9g6s1a6ma0ag18m62	0	0
\.


--
-- Data for Name: runs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.runs (id, principal, name, created, last_call, ended) FROM stdin;
9	key:ci	job	1798586100429	1798586100429	\N
31	key:bot	job	1798586100958	1798586100958	\N
\.


--
-- Data for Name: sessions; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sessions (id, principal, state, used) FROM stdin;
\.


--
-- Data for Name: settings; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.settings (name, value) FROM stdin;
root key	\\x24cf5bbdb7ee4e733aa38db96a4a00c9ebca115cdeff509f865b8316833f925353b85ce3a8e6c0c3635aab522afdcb62fc38327b8a05833232046f27cbf8e8a8
seen pay tools	\\x
frontier	\\xa706cc6f52f27545d10b7ae7975d0a7b24c1447931c53d1a1aeeae80f9e4175fd9ff5c90cf4ef4d4e2d4799ba39252b2de3c22b58ddc0b90a05f5bfc9ab0a7834bbb93140403b2c635bf1a7997b30e36ee9ba353b19382ce65e24256ee768d665859ee2967121bd455d527f7a6b4a90d2e1897b7dd69b8f549e93e2764482ff04ddd3ce993c8bfa0c5a7c6fee3daa75bb724e779dc95faa142779a60092ac26f2b6c1a793b9b8e47
\.


--
-- Data for Name: sign_in_links; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sign_in_links (id, principal, expires) FROM stdin;
\.


--
-- Data for Name: sign_ins; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sign_ins (id, principal, key, expires) FROM stdin;
\.


--
-- Data for Name: signing_keys; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.signing_keys (generation, origin, seed) FROM stdin;
1	lockgate/491bdb8c3c24cc49	\\x030c7e453822131ec555eb588e86c22536e90895ff85ac26f7618ce86fc74f41a4b3c6870bccc71b24a6e3fa174b583d6e4b6ffde8013e12896f3207c50451c0
2	lockgate/491bdb8c3c24cc49	\\xe2e181a9ff91237190a6e0fa5fdd54a39142d843844256e26a3e4b7243c86f5cbe2aa1a1c7f83e9ab6ce62b85224bdb9c6567bd700c0f90f210ff0d8c1ff656a
\.


--
-- Data for Name: statistics; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.statistics (span, start, measure, total) FROM stdin;
\.


--
-- Data for Name: statistics_calls; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.statistics_calls (call, held, since) FROM stdin;
\.


--
-- Data for Name: statistics_cursor; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.statistics_cursor (next) FROM stdin;
0
\.


--
-- Data for Name: stops; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.stops (target, actor, "time") FROM stdin;
principal:key:stopped	key:admin	1798586101141
\.


--
-- Data for Name: tallies; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.tallies (run, tool, started, completed, failed, last_started, last_completed, last_failed) FROM stdin;
9	pay/echo	2	2	0	12	13	0
9	pay/block	1	0	1	14	0	17
9	pay/fetch	1	1	0	20	21	0
9	pay/order	1	1	0	22	23	0
\.


--
-- Data for Name: tool_uses; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.tool_uses (id, run, expires) FROM stdin;
\.


--
-- Data for Name: tree_nodes; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.tree_nodes (level, "position", hash) FROM stdin;
\.


--
-- Data for Name: votes; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.votes (call, person, actor, rules, granted, "time") FROM stdin;
1k3sqtt7m38gtdyyh1n8b8vhzw	\\x54e131496d793f50ff92ad126b52562a383b874a26d5f7a465bdf445844c8e52	key:lead	["refunds"]	null	1798586100892
1k3sqtt82n7vat612wchjtv5am	\\x54e131496d793f50ff92ad126b52562a383b874a26d5f7a465bdf445844c8e52	key:lead	["big refunds","refunds"]	null	1798586100909
1k3sqttah9g6s1a6ma0ag18m62	\\x54e131496d793f50ff92ad126b52562a383b874a26d5f7a465bdf445844c8e52	key:lead	["refunds"]	"36525d"	1798586100989
\.


--
-- Data for Name: working_copies; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.working_copies (record, name, call, sealed) FROM stdin;
\.


--
-- Name: account_flows account_flows_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.account_flows
    ADD CONSTRAINT account_flows_pkey PRIMARY KEY (account);


--
-- Name: account_flows account_flows_state_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.account_flows
    ADD CONSTRAINT account_flows_state_key UNIQUE (state);


--
-- Name: accounts accounts_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.accounts
    ADD CONSTRAINT accounts_pkey PRIMARY KEY (id);


--
-- Name: archives archives_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.archives
    ADD CONSTRAINT archives_pkey PRIMARY KEY (size);


--
-- Name: blocks blocks_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.blocks
    ADD CONSTRAINT blocks_pkey PRIMARY KEY (block);


--
-- Name: calls calls_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.calls
    ADD CONSTRAINT calls_pkey PRIMARY KEY (id);


--
-- Name: charges charges_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.charges
    ADD CONSTRAINT charges_pkey PRIMARY KEY (budget, owner, "time");


--
-- Name: checkpoints checkpoints_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.checkpoints
    ADD CONSTRAINT checkpoints_pkey PRIMARY KEY (size);


--
-- Name: cursors cursors_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.cursors
    ADD CONSTRAINT cursors_pkey PRIMARY KEY (reader);


--
-- Name: erase_at_end erase_at_end_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.erase_at_end
    ADD CONSTRAINT erase_at_end_pkey PRIMARY KEY (call);


--
-- Name: erased_repeats erased_repeats_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.erased_repeats
    ADD CONSTRAINT erased_repeats_pkey PRIMARY KEY (run, server, tool);


--
-- Name: erasures erasures_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.erasures
    ADD CONSTRAINT erasures_pkey PRIMARY KEY (record);


--
-- Name: formats formats_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.formats
    ADD CONSTRAINT formats_pkey PRIMARY KEY (format);


--
-- Name: grants grants_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.grants
    ADD CONSTRAINT grants_pkey PRIMARY KEY (id);


--
-- Name: handles handles_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.handles
    ADD CONSTRAINT handles_pkey PRIMARY KEY (owner, value);


--
-- Name: holds holds_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.holds
    ADD CONSTRAINT holds_pkey PRIMARY KEY (call);


--
-- Name: idempotency idempotency_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.idempotency
    ADD CONSTRAINT idempotency_pkey PRIMARY KEY (name);


--
-- Name: keys keys_hash_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.keys
    ADD CONSTRAINT keys_hash_key UNIQUE (hash);


--
-- Name: keys keys_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.keys
    ADD CONSTRAINT keys_pkey PRIMARY KEY (name);


--
-- Name: labels labels_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.labels
    ADD CONSTRAINT labels_pkey PRIMARY KEY (owner, label);


--
-- Name: leases leases_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (id);


--
-- Name: oauth_clients oauth_clients_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.oauth_clients
    ADD CONSTRAINT oauth_clients_pkey PRIMARY KEY (id);


--
-- Name: payloads payloads_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.payloads
    ADD CONSTRAINT payloads_pkey PRIMARY KEY (id);


--
-- Name: pins pins_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.pins
    ADD CONSTRAINT pins_pkey PRIMARY KEY (server, tool, digest);


--
-- Name: postings postings_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.postings
    ADD CONSTRAINT postings_pkey PRIMARY KEY (level, unit, first_term);


--
-- Name: principals principals_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.principals
    ADD CONSTRAINT principals_pkey PRIMARY KEY (id, kind);


--
-- Name: records records_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (seq);


--
-- Name: repeats repeats_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.repeats
    ADD CONSTRAINT repeats_pkey PRIMARY KEY (run, fingerprint);


--
-- Name: runs runs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);


--
-- Name: sessions sessions_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (id);


--
-- Name: settings settings_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (name);


--
-- Name: sign_in_links sign_in_links_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sign_in_links
    ADD CONSTRAINT sign_in_links_pkey PRIMARY KEY (id);


--
-- Name: sign_ins sign_ins_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sign_ins
    ADD CONSTRAINT sign_ins_pkey PRIMARY KEY (id);


--
-- Name: signing_keys signing_keys_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.signing_keys
    ADD CONSTRAINT signing_keys_pkey PRIMARY KEY (generation);


--
-- Name: statistics_calls statistics_calls_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.statistics_calls
    ADD CONSTRAINT statistics_calls_pkey PRIMARY KEY (call);


--
-- Name: statistics statistics_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.statistics
    ADD CONSTRAINT statistics_pkey PRIMARY KEY (span, start, measure);


--
-- Name: stops stops_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.stops
    ADD CONSTRAINT stops_pkey PRIMARY KEY (target);


--
-- Name: tallies tallies_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (run, tool);


--
-- Name: tool_uses tool_uses_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tool_uses
    ADD CONSTRAINT tool_uses_pkey PRIMARY KEY (id);


--
-- Name: tree_nodes tree_nodes_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tree_nodes
    ADD CONSTRAINT tree_nodes_pkey PRIMARY KEY (level, "position");


--
-- Name: votes votes_call_person_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.votes
    ADD CONSTRAINT votes_call_person_key UNIQUE (call, person);


--
-- Name: working_copies working_copies_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.working_copies
    ADD CONSTRAINT working_copies_pkey PRIMARY KEY (record, name);


--
-- Name: blocks_by_earliest; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX blocks_by_earliest ON public.blocks USING btree (earliest_since, block);


--
-- Name: blocks_by_latest; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX blocks_by_latest ON public.blocks USING btree (latest_so_far, block);


--
-- Name: calls_as_tasks; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX calls_as_tasks ON public.calls USING btree (id) WHERE ((task_until IS NOT NULL) OR (server_task IS NOT NULL));


--
-- Name: calls_of_run; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX calls_of_run ON public.calls USING btree (run, id);


--
-- Name: calls_open; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX calls_open ON public.calls USING btree (run) WHERE (open = 1);


--
-- Name: calls_unfinished; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX calls_unfinished ON public.calls USING btree (id) WHERE (unfinished = 1);


--
-- Name: grants_by_tool; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX grants_by_tool ON public.grants USING btree (principal, server, tool);


--
-- Name: handles_by_call; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX handles_by_call ON public.handles USING btree (call);


--
-- Name: holds_by_expiry; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX holds_by_expiry ON public.holds USING btree (expires) WHERE (expires IS NOT NULL);


--
-- Name: holds_by_principal; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX holds_by_principal ON public.holds USING btree (principal) WHERE (expires IS NOT NULL);


--
-- Name: idempotency_by_call; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX idempotency_by_call ON public.idempotency USING btree (call);


--
-- Name: idempotency_by_expiry; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX idempotency_by_expiry ON public.idempotency USING btree (expires);


--
-- Name: repeats_by_call; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX repeats_by_call ON public.repeats USING btree (call);


--
-- Name: runs_by_name; Type: INDEX; Schema: public; Owner: -
--

CREATE UNIQUE INDEX runs_by_name ON public.runs USING btree (principal, name) WHERE (ended IS NULL);


--
-- Name: sessions_by_principal; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX sessions_by_principal ON public.sessions USING btree (principal, used);


--
-- Name: sign_ins_by_expiry; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX sign_ins_by_expiry ON public.sign_ins USING btree (expires);


--
-- Name: tool_uses_by_expiry; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX tool_uses_by_expiry ON public.tool_uses USING btree (expires);


--
-- PostgreSQL database dump complete
--


