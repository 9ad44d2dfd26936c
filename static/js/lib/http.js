// Requests to our own server. A failure is an Error whose message is fit to show.

export async function getJson(url, signal) {
  return (await request(url, { signal })).json();
}

/** A server-rendered template, which has escaped its own text, as a node. */
export async function getFragment(url, signal) {
  const template = document.createElement("template");
  template.innerHTML = await (await request(url, { signal })).text();
  return template.content;
}

/** Sends FormData as it is and anything else as JSON. Gives the JSON answer, or null if there is none. */
export async function send(url, body, method = "POST") {
  const headers = {};
  if (body !== undefined && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const text = await (await request(url, { method, headers, body })).text();
  return text ? JSON.parse(text) : null;
}

/** The cause that a refusal gives, whether or not its body is our JSON. */
export function refusal(status, body) {
  try {
    return JSON.parse(body).error ?? `The server answered ${status}.`;
  } catch {
    return `The server answered ${status}.`;
  }
}

async function request(url, options) {
  const response = await fetch(url, options).catch((error) => {
    throw error.name === "AbortError" ? error : Object.assign(new Error("The server cannot be reached."), { passing: true });
  });
  if (!response.ok) {
    const passing = [502, 503, 504].includes(response.status);
    throw Object.assign(new Error(refusal(response.status, await response.text())), { passing });
  }
  return response;
}
