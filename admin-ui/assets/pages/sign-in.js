// Signing in, with a key, a one-time link or the identity provider.

import { signIn } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { depart } from "../lib/sso.js";
import { name } from "../lib/words.js";
import { button, field, form, input } from "../parts/actions.js";
import { brand } from "../parts/icons.js";
import { code } from "../parts/layout.js";

/** @typedef {{ link: string, sso: string | null, note: string }} Offer */

/**
 * A link is spent by a press, never by being opened, since scanners open links and run scripts.
 * @type {(offer: Offer, done: (value?: unknown) => void) => HTMLElement}
 */
export function signInPage({ link, sso, note }, done) {
  document.title = "Sign in · Lockgate";
  const card = h("div", "card");
  /** @type {(lead: string, body: HTMLElement) => void} */
  const show = (lead, body) => {
    fill(card, brand(), h("h1", {}, "Sign in"), h("p", "muted", lead), body);
    setTimeout(() =>
      /** @type {HTMLElement | null} */ (body.querySelector("input, button"))?.focus(),
    );
  };
  const lead = note || "Decide held calls, and see what agents are doing.";
  const withKey = () => {
    const key = input("key", {
      type: "password",
      required: true,
      autocomplete: "current-password",
    });
    const hint = [code("lockgate init"), " prints the first one, and an admin can make more."];
    const work = () => signIn({ key: key.value }).then(done);
    show(lead, form({ submit: "Sign in", work }, field("Your key", key, hint)));
  };
  if (link) {
    const work = () => signIn({ link }).then(done);
    show(
      "This link signs you in once.",
      form({ submit: "Continue", work, beside: button("Use a key", withKey) }),
    );
  } else if (sso) {
    const work = () => depart(sso);
    show(lead, form({ submit: "Use single sign-on", work, beside: button("Use a key", withKey) }));
  } else {
    withKey();
  }
  return h("main", "door", card);
}

/**
 * For a tab that showed one person's pages when another tab signed in as somebody else.
 * @param {import("#api").Me} me
 */
export function changedPage(me) {
  document.title = "Sign-in changed · Lockgate";
  const person = me.user ?? name(me.principal);
  const card = h(
    "div",
    "card",
    brand(),
    h("h1", {}, "Your sign-in has changed"),
    h(
      "p",
      "muted",
      "Another tab has signed in as ",
      h("strong", {}, person),
      ". If you go on, you act as them.",
    ),
    button("Continue", () => location.reload(), { class: "primary" }),
  );
  return h("main", "door", card);
}
